#ifndef RATION_CORE_SURFACE_COMMONS_H_
#define RATION_CORE_SURFACE_COMMONS_H_

#include <cstdint>
#include <memory>
#include <mutex>

#include "core/base/sync.h"
#include "core/surface/batch.h"
#include "core/surface/books.h"
#include "core/surface/lane.h"
#include "core/time/time_source.h"

namespace ration::internal {

// What every thread contends for on one surface: the anonymous partition,
// `total` and the permits. The Books are under a mutex that busy threads rarely
// take: they admit from a Batch of their own, and refuse from their own copy of
// the books. Both give exactly the answers that the mutex would.
//
// Invariants:
// - Open batches were all drawn at `batch_time_`, and are spent only at that
//   reading of the clock. They are closed before anything is spent at another.
//   Within one instant order does not matter, so returning the unspent part
//   leaves the books as if each request had been booked by itself.
// - Nobody is refused for what lies in a batch: see Books::IsFinal.
// - While a stranger's batch is open, the booked `total` is within the share.
// - `version_` changes with the books. It is relaxed because nothing is read
//   through it: a copy was made under the mutex, and a change that happened
//   before a request is seen by that request's load.
//
// The mutex is taken after a partition's lock, never before.
class Commons {
 public:
  // The books with every batch closed, and so exact, for as long as this lives.
  class Exclusive {
   public:
    explicit Exclusive(Commons& commons);

    Books& books() const { return commons_.books_; }
    Nanos now() const { return now_; }
    bool closed() const { return commons_.closed_; }

    // For when the limiter goes. Keeps `owner` until no permit is out.
    void Close(std::shared_ptr<void> owner);

   private:
    Commons& commons_;
    const std::lock_guard<Mutex> lock_;
    const Nanos now_;
  };

  Commons(std::shared_ptr<const Policy> policy, TimeSource& time,
          SurfaceState& surface);

  // Decides and counts an anonymous request from the thread's precedents, if
  // one holds.
  [[gnu::always_inline]] bool TryRepeat(Lane& lane, std::uint64_t cost,
                                        Verdict& out) {
    const Nanos now = time_.Now(lane.anonymous_resolution);
    if (now == lane.refusal_time && cost == lane.refusal_cost &&
        HasSnapshot(lane)) [[likely]] {
      out = lane.refusal.verdict;
      lane.refusal.counter->Increment();
      return true;
    }
    if (now != lane.anonymous_batch.time) [[unlikely]] {
      return false;
    }
    const Verdict& admission = lane.admission.verdict;
    const std::int64_t left = lane.anonymous_batch.Take(
        cost, (admission.flags & Verdict::kPermit) != 0);
    if (left < 0) return false;
    // Field by field, since each store counts here.
    out.balance = admission.balance +
                  Price(admission.rate, static_cast<std::uint64_t>(left));
    out.rate = admission.rate;
    out.holder = admission.holder;
    out.charge = cost;
    out.retry_ns = 0;
    out.fingerprint = 0;
    out.reason = Reason::kNone;
    out.limit_index = 0;
    out.flags = admission.flags;
    lane.admission.counter->Increment();
    return true;
  }

  // Decides an anonymous request, and does not count it.
  [[gnu::noinline]] void DecideAnonymous(Lane& lane, std::uint64_t cost,
                                         Verdict& out);

  // Takes a named caller's `draw` at `now`, if the thread's batch covers it.
  static bool TakeFromBatch(Lane& lane, const Draw& draw, Nanos now) {
    Batch& batch = lane.named_batch;
    return (draw.tokens == 0 || batch.time == now) &&
           batch.Take(draw.tokens, draw.permits != 0) >= 0;
  }

  // Finishes the decision for a client or profile whose partition is locked and
  // whose own limits gave `own` at `now`. Takes `draw` unless it refuses.
  [[gnu::noinline]] Refusal DecideNamed(Lane& lane, Draw draw, Refusal own,
                                        Nanos now);

  // `lane` is the calling thread's, or null. It may destroy the surface.
  void ReturnPermit(Lane* lane, bool anonymous) {
    if (lane == nullptr || !lane->batch(anonymous).PutPermit()) {
      ReturnPermitToBooks(anonymous);
    }
  }

  // Whether `lane.snapshot` is the books as they stand.
  bool HasSnapshot(const Lane& lane) const {
    return lane.snapshot_version == version_.load(kRelaxed);
  }

 private:
  [[gnu::noinline]] void DecideAnonymousFromBooks(Lane& lane,
                                                  std::uint64_t cost,
                                                  Verdict& out);
  [[gnu::noinline]] void ReturnPermitToBooks(bool anonymous);
  void RefuseAnonymous(Lane& lane, std::uint64_t cost, const Refusal& refusal,
                       Nanos now, Verdict& out);
  void DescribeAnonymous(const Books& books, std::uint64_t cost,
                         const Refusal& refusal, Nanos now, Verdict& out);

  // The rest need `mutex_`.
  Nanos ReadClock();
  Refusal Decide(Lane& lane, const Draw& draw, const Refusal& own, Nanos now);
  // Returns the tokens it put in the batch.
  std::uint64_t Refill(Batch& batch, const Draw& request, Nanos now);
  void CloseBatch(Batch& batch);
  void CloseAllBatches();
  void NoteChange() { version_.store(version_.load(kRelaxed) + 1, kRelaxed); }

  TimeSource& time_;
  SurfaceState& surface_;

  alignas(2 * kCacheLine) Atomic<std::uint64_t> version_{1};

  alignas(2 * kCacheLine) Mutex mutex_;  // Guards the rest.
  Batch* batches_ = nullptr;
  Nanos batch_time_ = -1;
  Books books_;
  bool closed_ = false;
  std::shared_ptr<void> keep_alive_;
};

}  // namespace ration::internal

#endif  // RATION_CORE_SURFACE_COMMONS_H_
