#include "core/time/time_source.h"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <utility>

#include "core/time/sleep.h"

namespace ration::internal {
namespace {

constexpr Nanos kCoarsestTick = 4'000'000;
constexpr Nanos kCoarsestStep = 1'000'000;
// For a timer interrupt that comes late. With two ticks of lag this keeps a
// retry time within 10 ms of the true one.
constexpr Nanos kTickLateness = 1'500'000;

// The kernel's own function where it can be had by name, since the C library's
// wrapper is a tenth of the cost of refusing a stranger.
ClockReader FindSystemClock() {
#if defined(__x86_64__) && defined(__GLIBC__)
  void* vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (void* entry = vdso ? dlsym(vdso, "__vdso_clock_gettime") : nullptr) {
    return reinterpret_cast<ClockReader>(entry);
  }
#endif
  return clock_gettime;
}

ClockReader SystemClock() {
  static const ClockReader reader = FindSystemClock();
  return reader;
}

}  // namespace

TimeSource::TimeSource(std::shared_ptr<Clock> injected)
    : system_clock_(SystemClock()),
      injected_(std::move(injected)),
      origin_(injected_ ? injected_->Now().count() : 0) {}

Resolution TimeSource::ResolutionFor(Nanos time_to_fill) const {
  if (injected()) return {};
  const Nanos allowed = time_to_fill / 100;
  timespec tick;
  if (clock_getres(CLOCK_MONOTONIC_COARSE, &tick) == 0 &&
      ToNanos(tick) <= std::min(allowed, kCoarsestTick)) {
    return {.coarse_clock = system_clock_,
            .margin = ToNanos(tick) + kTickLateness};
  }
  const auto step =
      static_cast<Nanos>(std::bit_floor(static_cast<std::uint64_t>(
          std::clamp<Nanos>(allowed, 1, kCoarsestStep))));
  return {.step = step, .margin = step};
}

Nanos TimeSource::PreciseNow() {
  if (!injected()) return Read(system_clock_, CLOCK_MONOTONIC);
  const Nanos reading = Saturate(Ticks{injected_->Now().count()} - origin_);
  Nanos newest = newest_.load(kRelaxed);
  while (reading > newest &&
         !newest_.compare_exchange_weak(newest, reading, kRelaxed)) {
  }
  return std::max(newest, reading);
}

void TimeSource::SleepUntil(Nanos time, const std::stop_token& stop) {
  if (injected()) {
    injected_->SleepUntil(std::chrono::nanoseconds(After(origin_, time)), stop);
  } else {
    SleepFor(time - PreciseNow(), stop);
  }
}

}  // namespace ration::internal
