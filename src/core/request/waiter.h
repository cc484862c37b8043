#ifndef RATION_CORE_REQUEST_WAITER_H_
#define RATION_CORE_REQUEST_WAITER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "core/base/sync.h"
#include "core/request/ledger.h"
#include "core/surface/surface_state.h"
#include "ration/reservation.h"

namespace ration::internal {

// A request that has been promised tokens and waits until they are earned. It
// is in its caller's WaitList and in one of the surface's.
//
// Its turn is fixed when it joins and can only come forward, except while it
// owes `total`. When tokens come back just the first of a list is moved up,
// and each does the same for the next as it leaves, so cancelling seldom walks
// a queue.
//
// Its mutable state is guarded by the mutex of the Commons. A caller's list
// changes only under that and the partition's lock together, and while it is
// not empty the partition is not forgotten.
class Waiter {
 public:
  // Decides at once if it can, and otherwise queues.
  static Reservation Reserve(const PartitionKey& key, Nanos max_wait,
                             std::uint64_t cost);

  // After tokens have come back to the caller or to `total`.
  static void MoveUp(Ledger& ledger);

  // After a change of limits.
  static void MoveUpAll(SurfaceState& surface);

  // Ends every wait, for when the limiter goes.
  static void WakeAll(Books& books);

  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  // Cancels, if it is still waiting.
  ~Waiter();

  // When Poll can first succeed, on the precise clock.
  Nanos due() const { return due_.load(kRelaxed); }
  TimeSource& time() const { return surface_->time(); }

  // Once one of these has given a verdict, the waiter has left its lists.
  std::optional<Verdict> Poll();
  Verdict Await(const std::stop_token& stop);
  Verdict Cancel();

  void SetWake(std::function<void()> wake);

 private:
  struct Links {
    Waiter* previous = nullptr;
    Waiter* next = nullptr;
  };

  Waiter(const PartitionKey& key, std::uint64_t cost, Nanos deadline);

  PartitionKey key() const;

  // Nothing if it has joined; a verdict that admits if it need not wait.
  std::optional<Verdict> Join(Ledger& ledger, Nanos max_wait);
  std::optional<Verdict> TakeTurn(Ledger& ledger);
  Verdict Leave(Ledger& ledger, const Refusal& refusal);

  // Lets strangers that owe `total` pay it, in order, while their share allows.
  // Returns what stops the next one.
  static Refusal CollectOwed(Commons::Exclusive& commons);

  template <typename Visit>
  static void ForEach(Books& books, Visit visit);

  void SetTurns(Nanos own, Nanos total);
  void Append(WaitList& list, Links Waiter::*links);
  void Remove(WaitList& list, Links Waiter::*links);

  const std::shared_ptr<SurfaceState> surface_;
  const PartitionKind kind_;
  const std::string name_;
  const std::uint64_t cost_;
  const Nanos deadline_;
  Ledger::Open open_ = Ledger::Open::kIfHeld;
  bool queued_ = false;  // For its owner alone.

  Nanos margin_ = 0;
  Links in_caller_;
  Links in_surface_;
  bool owes_total_ = false;
  Nanos own_turn_ = 0;
  Nanos total_turn_ = 0;
  std::function<void()> wake_;
  // Relaxed, as it only tells the owner when taking the mutex is worthwhile.
  Atomic<Nanos> due_{0};
};

}  // namespace ration::internal

#endif  // RATION_CORE_REQUEST_WAITER_H_
