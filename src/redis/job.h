#ifndef RATION_REDIS_JOB_H_
#define RATION_REDIS_JOB_H_

#include <condition_variable>
#include <memory>
#include <mutex>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "redis/script.h"
#include "redis/thread.h"

namespace ration::redis {

// A few steps, each chosen from the last one's result, under one deadline. A
// job owns all that it uses, so its caller can leave at the deadline while it
// runs on.
class Job {
 public:
  explicit Job(Deadline end_by) : deadline(end_by) {}
  virtual ~Job() = default;

  // Takes the result of `step`. True if it has set another. One thread at a
  // time calls this, and only that thread uses `step` and `insistent`.
  virtual bool Advance(const absl::StatusOr<Reading>& result) = 0;

  // For a blocking caller: returns after End, or at the deadline.
  void Await() {
    std::unique_lock lock(mutex);
    ended_changed_.wait_until(lock, deadline, [&] { return ended_; });
  }

  void End() {
    {
      const std::lock_guard lock(mutex);
      ended_ = true;
    }
    ended_changed_.notify_one();
  }

  const Deadline deadline;
  Step step;
  // Whether to send `step` even past the deadline or an open circuit breaker.
  bool insistent = false;

  // For a caller that does not block; see Notifier.
  const void* owner = nullptr;
  absl::AnyInvocable<void()> on_end;

 protected:
  std::mutex mutex;  // Also guards whatever the caller reads of the outcome.

 private:
  std::condition_variable ended_changed_;
  bool ended_ = false;  // Guarded by `mutex`.
};

using JobPtr = std::shared_ptr<Job>;

}  // namespace ration::redis

#endif  // RATION_REDIS_JOB_H_
