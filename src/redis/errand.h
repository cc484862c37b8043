#ifndef RATION_REDIS_ERRAND_H_
#define RATION_REDIS_ERRAND_H_

#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "redis/job.h"

namespace ration::redis {

// A job whose steps are known from the start. It stops at the first failure.
class Errand final : public Job {
 public:
  // There is at least one step. `rates_owner` keeps their rates alive.
  Errand(Deadline end_by, std::vector<Step> steps,
         std::shared_ptr<const void> rates_owner)
      : Job(end_by),
        steps_(std::move(steps)),
        keys_(steps_.size()),
        rates_owner_(std::move(rates_owner)) {
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      keys_[i] = steps_[i].key;
      steps_[i].key = keys_[i];
    }
    step = steps_.front();
  }

  bool Advance(const absl::StatusOr<Reading>& result) override {
    const std::lock_guard lock(mutex);
    failure_ = Unshared(result.status());
    if (!result.ok()) return false;
    readings_.push_back(*result);
    if (readings_.size() == steps_.size()) return false;
    step = steps_[readings_.size()];
    return true;
  }

  // One for each step.
  absl::StatusOr<std::vector<Reading>> readings() {
    const std::lock_guard lock(mutex);
    if (!failure_.ok()) return Unshared(failure_);
    if (readings_.size() == steps_.size()) return readings_;
    return absl::DeadlineExceededError("Redis did not answer in time");
  }

 private:
  std::vector<Step> steps_;
  std::vector<std::string> keys_;
  const std::shared_ptr<const void> rates_owner_;
  // Guarded by `mutex`.
  absl::Status failure_;
  std::vector<Reading> readings_;
};

}  // namespace ration::redis

#endif  // RATION_REDIS_ERRAND_H_
