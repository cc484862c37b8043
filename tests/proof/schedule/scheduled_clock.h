#ifndef RATION_TESTS_PROOF_SCHEDULE_SCHEDULED_CLOCK_H_
#define RATION_TESTS_PROOF_SCHEDULE_SCHEDULED_CLOCK_H_

#include <chrono>
#include <stop_token>

#include "proof/schedule/hooks.h"
#include "ration/clock.h"

namespace ration::proof {

// A fake clock whose readings are steps of the schedule.
class ScheduledClock final : public Clock {
 public:
  std::chrono::nanoseconds Now() const override {
    hooks::Access(this, false);
    return now_;
  }

  void Set(std::chrono::nanoseconds time) {
    hooks::Access(this, true);
    now_ = time;
  }

  void SleepUntil(std::chrono::nanoseconds time,
                  const std::stop_token& stop) override {
    // Counted as a write, so that threads are preempted just before they sleep.
    hooks::Access(this, true);
    hooks::BlockUntil([&] { return now_ >= time || stop.stop_requested(); });
  }

 private:
  std::chrono::nanoseconds now_{};
};

}  // namespace ration::proof

#endif  // RATION_TESTS_PROOF_SCHEDULE_SCHEDULED_CLOCK_H_
