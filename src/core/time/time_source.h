#ifndef RATION_CORE_TIME_TIME_SOURCE_H_
#define RATION_CORE_TIME_TIME_SOURCE_H_

#include <ctime>
#include <memory>
#include <stop_token>

#include "core/base/sync.h"
#include "core/bucket/bucket.h"
#include "ration/clock.h"

namespace ration::internal {

// clock_gettime, or the kernel's own entry point behind it.
using ClockReader = int (*)(clockid_t, timespec*);

// How finely a limit reads the time. Real time always moves in steps, since
// threads can share a bucket cheaply only while its time stands still.
struct Resolution {
  // Set to go by the kernel's last tick, which is far cheaper to read.
  ClockReader coarse_clock = nullptr;
  Nanos step = 1;    // Otherwise a power of two that the time is cut down to.
  Nanos margin = 0;  // Added to a wait, to cover how far a reading can lag.
};

// The limiter's clock. At one resolution it never goes backwards. Thread-safe.
class TimeSource {
 public:
  // A null `injected` means the system's monotonic clock.
  explicit TimeSource(std::shared_ptr<Clock> injected);

  bool injected() const { return injected_ != nullptr; }

  // The cheapest resolution whose step is within 1% of `time_to_fill`.
  Resolution ResolutionFor(Nanos time_to_fill) const;

  Nanos Now(const Resolution& resolution) {
    if (resolution.coarse_clock != nullptr) [[likely]] {
      return Read(resolution.coarse_clock, CLOCK_MONOTONIC_COARSE);
    }
    return PreciseNow() & -resolution.step;
  }
  [[gnu::noinline]] Nanos PreciseNow();

  // Blocks until PreciseNow() reaches `time` or `stop`; may return early.
  void SleepUntil(Nanos time, const std::stop_token& stop);

 private:
  static Nanos ToNanos(const timespec& time) {
    return time.tv_sec * Nanos{1'000'000'000} + time.tv_nsec;
  }
  static Nanos Read(ClockReader reader, clockid_t clock) {
    timespec time;
    reader(clock, &time);
    return ToNanos(time);
  }

  const ClockReader system_clock_;
  const std::shared_ptr<Clock> injected_;
  const Nanos origin_;  // The injected clock's reading at the limiter's time 0.
  // The newest injected time. Relaxed is enough: whoever takes over a bucket
  // synchronises with its last writer, and so reads this no older than it did.
  Atomic<Nanos> newest_{0};
};

}  // namespace ration::internal

#endif  // RATION_CORE_TIME_TIME_SOURCE_H_
