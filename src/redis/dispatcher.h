#ifndef RATION_REDIS_DISPATCHER_H_
#define RATION_REDIS_DISPATCHER_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "ration/redis.h"
#include "redis/batch.h"
#include "redis/job.h"
#include "redis/notifier.h"

namespace ration::redis {

// Takes jobs' steps to the server. Thread-safe.
//
// One round trip is under way at a time, and steps that arrive meanwhile share
// the next. Whoever has set `driving_` makes it: the dispatcher's thread, or a
// blocking caller that finds nothing else to be sent and so saves two thread
// switches. No step is ever sent twice.
//
// After a few failed trips in a row the circuit breaker opens. Jobs then fail
// at once, and the thread probes the server until it works again.
class Dispatcher : public std::enable_shared_from_this<Dispatcher> {
 public:
  // Callers drive only a `punctual` client, which cannot overrun a deadline.
  Dispatcher(std::unique_ptr<ScriptClient> client, bool punctual,
             std::chrono::nanoseconds timeout, std::string probe_key);
  // Sends what is queued first.
  ~Dispatcher();

  absl::Status Start();

  std::chrono::nanoseconds timeout() const { return timeout_; }
  Deadline NewDeadline() const { return SteadyClock::now() + timeout_; }

  // Relaxed, as it is only a hint: a job sent regardless fails in the queue.
  bool breaker_is_open() const {
    return breaker_is_open_.load(std::memory_order_relaxed);
  }

  // Blocks until the job ends or its deadline passes.
  void Run(const JobPtr& job);
  // For a job with an `owner` and an `on_end`.
  void RunAsync(const JobPtr& job);
  void AwaitCallbacks(const void* owner) { notifier_->Await(owner); }

  // Whether the server takes a write now. Blocks for up to the timeout.
  absl::Status Probe();

 private:
  void Work();
  // Makes one trip for `driven_`, and queues the jobs that have another step.
  void Drive(std::unique_lock<std::mutex>& lock, Deadline deadline);
  // Leaves those jobs in `driven_`. Returns how the trip went, if one was made.
  std::optional<absl::Status> MakeTrip(Deadline deadline,
                                       const absl::Status& outage);
  // Tells the circuit breaker; `weight` is how many trips a failure counts as.
  void Record(const absl::Status& trip, int weight = 1);
  // False if the queue is full.
  bool Enqueue(const JobPtr& job);
  // Unlocks, and wakes the thread if it has something to do.
  void HandOver(std::unique_lock<std::mutex>& lock);

  const bool punctual_;
  const std::chrono::nanoseconds timeout_;
  const std::string probe_key_;
  const std::shared_ptr<Notifier> notifier_ = std::make_shared<Notifier>();

  // For whoever is driving.
  const std::unique_ptr<ScriptClient> client_;
  Batch batch_;
  std::vector<JobPtr> driven_;
  std::vector<std::size_t> calls_;  // In `batch_`, for each of `driven_`.
  std::vector<JobPtr> ended_;

  std::mutex mutex_;  // Guards the rest, and writes to `breaker_is_open_`.
  std::condition_variable has_work_;
  std::deque<JobPtr> queue_;
  bool driving_ = false;
  Deadline trip_deadline_;
  bool stopping_ = false;
  int failures_in_a_row_ = 0;
  absl::Status outage_;  // Why the breaker is open, or OK.
  Deadline next_probe_;
  std::thread thread_;

  // On a line of its own: during an outage every request reads it.
  alignas(64) std::atomic<bool> breaker_is_open_ = false;
};

}  // namespace ration::redis

#endif  // RATION_REDIS_DISPATCHER_H_
