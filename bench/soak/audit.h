#ifndef RATION_BENCH_SOAK_AUDIT_H_
#define RATION_BENCH_SOAK_AUDIT_H_

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <limits>
#include <vector>

#include "absl/time/time.h"
#include "ration/config.h"

namespace ration::soak {

// Holds what one bucket admitted against `burst + T * tokens / per`, for every
// span of T that starts and ends on a 10 ms slot. Add is thread-safe; its
// counts are relaxed, as they are read after the threads are joined.
class Audit {
 public:
  using Duration = std::chrono::nanoseconds;

  // Bounds on what the limiter's clock reads now, at any of its resolutions.
  static Duration Earliest() {
    return Read(CLOCK_MONOTONIC_COARSE) - std::chrono::milliseconds(1);
  }
  static Duration Latest() { return Read(CLOCK_MONOTONIC); }

  // Anything later than `length` from now is left out.
  Audit(const Limit& limit, Duration length)
      : limit_(limit), slots_(static_cast<std::size_t>(length / kSlot) + 1) {}

  // `tokens` were admitted between the two times.
  void Add(Duration earliest, Duration latest, std::int64_t tokens) {
    if (SlotAt(latest) >= slots_.size()) return;
    slots_[SlotAt(earliest)].begun.fetch_add(tokens, std::memory_order_relaxed);
    slots_[SlotAt(latest)].ended.fetch_add(tokens, std::memory_order_relaxed);
  }

  // The most that a span admitted beyond its refill: at most the burst.
  double MostBeyondRefill() const {
    double begun = 0;  // Before this slot, less the refill until then.
    double ended = 0;  // By the end of it, likewise.
    double least_begun = 0;
    double most = std::numeric_limits<double>::lowest();
    for (const Slot& slot : slots_) {
      least_begun = std::min(least_begun, begun);
      ended += static_cast<double>(slot.ended) - Refill(kSlot);
      most = std::max(most, ended - least_begun);
      begun += static_cast<double>(slot.begun) - Refill(kSlot);
    }
    return most;
  }

  // What was admitted, as a share of the refill in `span`.
  double Use(Duration span) const {
    double admitted = 0;
    for (const Slot& slot : slots_) admitted += static_cast<double>(slot.ended);
    return admitted / Refill(span);
  }

  const Limit& limit() const { return limit_; }

 private:
  static constexpr Duration kSlot = std::chrono::milliseconds(10);

  struct Slot {
    std::atomic<std::int64_t> begun{0};
    std::atomic<std::int64_t> ended{0};
  };

  static Duration Read(clockid_t clock) {
    timespec time;
    clock_gettime(clock, &time);
    return absl::ToChronoNanoseconds(absl::DurationFromTimespec(time));
  }

  // Exact for a limit that gains a whole number of tokens in a slot.
  double Refill(Duration span) const {
    return static_cast<double>(limit_.tokens) *
           static_cast<double>(span.count()) /
           static_cast<double>(limit_.per.count());
  }

  std::size_t SlotAt(Duration time) const {
    return static_cast<std::size_t>((time - start_) / kSlot);
  }

  const Limit limit_;
  const Duration start_ = Earliest();
  std::vector<Slot> slots_;
};

}  // namespace ration::soak

#endif  // RATION_BENCH_SOAK_AUDIT_H_
