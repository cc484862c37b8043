// The rate limiter. Call it after authentication and before dispatch:
//
//   Decision decision = limiter->TryAcquire(KeyFor(api, client, profile));
//   if (!decision.admitted()) return Refuse(decision);
//   Serve();  // `decision` holds the permit, if there is an in-flight limit.

#ifndef RATION_LIMITER_H_
#define RATION_LIMITER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string_view>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ration/clock.h"
#include "ration/config.h"
#include "ration/decision.h"
#include "ration/partition_key.h"
#include "ration/reservation.h"
#include "ration/statistics.h"

namespace ration {

class SharedStore;

namespace internal {
class Surfaces;
}  // namespace internal

struct LimiterOptions {
  // Default: the system's monotonic clock.
  std::shared_ptr<Clock> clock{};
  // Required if any surface is `shared`; see <ration/redis.h>.
  std::shared_ptr<SharedStore> shared_store{};
};

// Thread safety: every method may be called from any thread at any time,
// though not from a signal handler. The limiter starts no thread.
//
// Lifetime: no call may be under way when it is destroyed, except that it
// outwaits TryAcquireAsync's answers. Its Surfaces and keys die with it, and
// are for it alone. Decisions, permits and reservations may outlive it.
//
// Blocking: short internal locks only, except where a method says otherwise.
//
// Errors: it throws nothing of its own. TryAcquire on a surface that is not
// shared survives a failed allocation by using the overflow bucket; elsewhere
// std::bad_alloc passes through.
class Limiter {
 public:
  // InvalidArgument lists every fault in `config`, by field.
  static absl::StatusOr<std::unique_ptr<Limiter>> Create(
      const Config& config, LimiterOptions options = {});

  Limiter(const Limiter&) = delete;
  Limiter& operator=(const Limiter&) = delete;
  ~Limiter();

  // Look a surface up once, at start-up. InvalidArgument for a blank name,
  // NotFound for one that is not configured.
  absl::StatusOr<Surface> surface(std::string_view name) const;

  // Spends `cost` tokens from every limit that applies, and takes a permit if
  // there is an in-flight limit; or refuses and spends nothing. A cost of 0
  // passes every bucket but still needs the permit.
  //
  // On a shared surface it blocks for up to the store's timeout.
  Decision TryAcquire(const PartitionKey& key, std::uint64_t cost = 1) {
    Decision decision;
    if (key.kind() == PartitionKind::kAnonymous) {
      AcquireAnonymous(*key.surface().state_, cost, decision.verdict_);
    } else {
      // A copy, so that only this branch needs the key to be in memory.
      AcquireNamed(PartitionKey(key), cost, decision.verdict_);
    }
    return decision;
  }

  // TryAcquire for event loops: it never waits for a shared store. `done` runs
  // once, either before this returns or later on the store's thread, where it
  // must not block. The key's strings are not needed after this returns.
  void TryAcquireAsync(const PartitionKey& key, std::uint64_t cost,
                       absl::AnyInvocable<void(Decision)> done);

  // TryAcquire that blocks for up to `max_wait` when tokens are short. Each
  // caller's turns are first come, first served. It refuses at once if the
  // queue is full or the turn would come too late, and with Reason::kCancelled
  // when `stop` is requested. It does not wait for a permit: it tries for one
  // at its turn.
  //
  // In shadow mode nothing waits, and this is TryAcquire. A shared surface
  // refuses it with Reason::kWaitNotShared.
  Decision Acquire(const PartitionKey& key, MaxWait max_wait,
                   std::uint64_t cost = 1, const std::stop_token& stop = {});

  // Acquire for event loops: it returns at once.
  Reservation Reserve(const PartitionKey& key, MaxWait max_wait,
                      std::uint64_t cost = 1);

  // On a shared surface the next four methods go to the store. They block for
  // up to its timeout, and give Unavailable while it is away. Charge then still
  // debits the buckets that stand in for it.

  // Gives back up to `tokens` of what `decision` was charged, never above a
  // burst, and returns how many. That settles the decision: a second refund
  // returns 0. `key` must be the one it was decided for.
  absl::StatusOr<std::uint64_t> Refund(const PartitionKey& key,
                                       Decision& decision,
                                       std::uint64_t tokens);

  // Charges a cost learnt late to the caller and to `total`, even into debt.
  // Debt stops growing at 100 years' refill, and strangers never draw `total`
  // past their share.
  absl::Status Charge(const PartitionKey& key, std::uint64_t tokens);

  // Fills the buckets of one partition, less what its waiters were promised.
  // Permits and `total` stay as they are.
  absl::Status Reset(const PartitionKey& key);

  // Spends nothing and stores nothing. An identity that is not held is full.
  absl::StatusOr<Balance> Peek(const PartitionKey& key) const;

  // Applies `config` while requests run; on any fault nothing changes. Each
  // bucket keeps its time until full, capped at the new time to fill. Limits in
  // a list are matched by `per`, the rest in order, and an added one starts
  // full. Surfaces can be added but not removed, and neither `shared` nor
  // `redis` can change. A request under way may meet the old `caller` and the
  // new `total`.
  //
  // Blocks its own caller while it visits the identities of changed surfaces.
  absl::Status Reconfigure(const Config& config);

  // Every surface, by name.
  std::vector<SurfaceStatistics> Statistics() const;
  SurfaceStatistics Statistics(Surface surface) const;

  // Up to `count` clients and profiles that have used the largest share of a
  // burst, worst first. Blocks its own caller while it visits every identity.
  // Unimplemented for a shared surface.
  absl::StatusOr<std::vector<DepletedIdentity>> MostDepleted(
      Surface surface, std::size_t count) const;

 private:
  explicit Limiter(std::unique_ptr<internal::Surfaces> surfaces);

  std::unique_ptr<internal::Surfaces> surfaces_;
};

}  // namespace ration

#endif  // RATION_LIMITER_H_
