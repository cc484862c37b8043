#ifndef RATION_TESTS_PROOF_MODEL_MODEL_H_
#define RATION_TESTS_PROOF_MODEL_MODEL_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "proof/model/call.h"
#include "proof/model/exact_bucket.h"
#include "ration/config.h"

namespace ration::proof {

// What the documents and public headers promise of one surface, written for
// reading and not for speed: one thread, no batches, and nothing forgotten.
// A copy is independent.
//
// The limiter has some freedom: which of several equal limits it names, when it
// forgets a full bucket, and how soon a waiter far back learns of returned
// tokens. So the model does not predict a result. It is shown one and judges.
class Model {
 public:
  enum class Calls : std::uint8_t {
    kOneAtATime,
    // Figures that are estimates while other threads run go unchecked.
    kOverlapping,
  };

  Model(SurfaceConfig config, Calls calls);

  // Applies `call`. Returns what is wrong with `result`, or nothing; after a
  // fault the model is of no further use.
  std::optional<std::string> Step(const Call& call, const Result& result);

  // Some calls have a first half, which may come a while before their Step: a
  // wait's deadline is fixed, a newcomer takes a place in the table, or a
  // permit leaves its caller's count before it leaves the surface's.
  bool HasFirstHalf(const Call& call, const Result& result) const;
  void Begin(const Call& call);

  // False for a stranger who would wait for the share of `total`, whose turn
  // depends on later calls.
  bool Covers(const Call& call) const;

  // Tells apart two models that were shown the same calls in different orders.
  std::string Summary() const;

  const SurfaceConfig& config() const { return config_; }
  Duration now() const { return now_; }
  // Empty for an exempt caller.
  std::vector<Limit> LimitsOf(const Caller& caller) const;

 private:
  using Buckets = std::vector<ExactBucket>;

  struct Account {
    Buckets buckets;
    std::int64_t in_flight = 0;
  };

  // A reason and the setting behind it.
  using Cause = std::pair<Reason, std::string>;

  // Why a request cannot pass. Any of `causes` may be reported.
  struct Obstacle {
    std::set<Cause> causes{};
    std::optional<Duration> wait{};

    bool exists() const { return !causes.empty(); }
  };

  // The answers that are right for one request.
  struct Ruling {
    Obstacle obstacle{};
    bool admitted = false;
    bool anonymous = false;
    bool overflowed = false;
    bool permit = false;
    bool quota_is_exact = true;
    Buckets buckets{};
  };

  // A turn may come no sooner than `earliest` and must have come by `latest`.
  struct Turn {
    Duration earliest;
    Duration latest;
  };

  struct Waiter {
    int ticket;
    Caller payer;
    std::uint64_t cost;
    Turn own;
    Turn total;
  };

  struct Ticket {
    Caller caller;
    Caller payer;  // The caller, or the overflow bucket.
    std::optional<Ruling> unpolled{};
    std::uint64_t refundable = 0;
    bool caller_permit = false;
    bool surface_permit = false;
  };

  void Try(const Call& call, const Result& result);
  void Reserve(const Call& call, const Result& result);
  void Poll(const Call& call, const Result& result);
  void CheckDelay(const Call& call, const Result& result);
  void Cancel(int number);
  void ReturnCallerPermit(Ticket& ticket);
  void ReturnPermit(Ticket& ticket);
  void Refund(const Call& call, const Result& result);
  void Charge(const Call& call, const Result& result);
  void Reset(const Caller& caller);
  void CheckBalance(const Caller& caller, const Balance& balance);
  void SetClock(Duration time);
  void Reconfigure(const SurfaceConfig& config);
  void CheckStatistics(const SurfaceStatistics& statistics);
  void CheckDepleted(const Call& call, const Result& result);

  Ticket& Open(const Call& call, const Result& result);
  Caller PayerFor(const Caller& caller, const Result& result);
  Ruling Decide(const Call& call, Ticket& ticket, Obstacle obstacle);
  Ruling Conclude(Ticket& ticket, Obstacle obstacle, std::uint64_t cost);
  void Compare(const Ruling& ruling, const std::optional<Answer>& answer);

  Obstacle FindObstacle(const Caller& payer, std::uint64_t cost) const;
  Obstacle OwnRateObstacle(const Caller& payer, std::uint64_t cost) const;
  Obstacle TotalRateObstacle(const Caller& payer, std::uint64_t cost) const;
  Obstacle PermitObstacle(const Caller& payer) const;
  bool QueueIsFull(const Caller& payer) const;

  void Spend(const Caller& payer, std::uint64_t cost);
  // Takes a waiter out of the queue.
  void Leave(int ticket, bool with_tokens);
  // When the waiter at `position` has earned its tokens, as things stand.
  std::pair<Duration, Duration> Earned(std::size_t position) const;
  void MoveUpFirstWaiters(const Caller& payer, bool total_too);
  const Waiter* FindWaiter(int ticket) const;
  // Of one payer's waiters, or of all.
  std::int64_t Waiting(const std::optional<Caller>& payer) const;
  Wide Promised(const std::optional<Caller>& payer,
                std::size_t from_position = 0) const;

  const Tier* TierOf(const Caller& caller) const;
  bool Exempt(const Caller& caller) const;
  std::optional<std::int64_t> InFlightLimitOf(const Caller& caller) const;
  std::int64_t Share(std::int64_t whole) const;
  // A new one, if the payer has not been seen.
  Account AccountOf(const Caller& payer) const;
  bool MustBeHeld(const Caller& caller) const;

  void Require(bool holds, const std::string& fault);
  void RequireEqual(const char* what, Wide actual, Wide expected);

  SurfaceConfig config_;
  Calls calls_;
  Duration now_{};
  std::map<Caller, Account> accounts_;
  Buckets total_;
  std::int64_t in_flight_ = 0;
  std::vector<Waiter> waiters_;  // In order of arrival.
  std::map<int, Ticket> tickets_;
  std::map<int, Duration> deadlines_;  // Of calls that have only begun.
  SurfaceStatistics counts_;
  bool reconfigured_ = false;
  std::set<int> threads_admitting_strangers_;
  std::optional<std::string> fault_;
};

}  // namespace ration::proof

#endif  // RATION_TESTS_PROOF_MODEL_MODEL_H_
