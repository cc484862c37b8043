#ifndef RATION_REDIS_NOTIFIER_H_
#define RATION_REDIS_NOTIFIER_H_

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <thread>

#include "redis/job.h"

namespace ration::redis {

// Calls each asynchronous job's `on_end` once: when the job ends, or at its
// deadline. It has a thread of its own, so that users' callbacks and a stalled
// client cannot hold each other up. Thread-safe.
//
// The thread shares ownership of this object, since a callback may stop it.
class Notifier : public std::enable_shared_from_this<Notifier> {
 public:
  absl::Status Start();
  // Once no callback is still to begin.
  void Stop();

  // Before the job can end. Jobs come in the order of their deadlines, give or
  // take a race between two callers.
  void Watch(const JobPtr& job);
  void Ended(std::span<const JobPtr> jobs);

  // Blocks until the callbacks of `owner`'s jobs have returned. From within a
  // callback, it runs those that are still to come.
  void Await(const void* owner);

 private:
  struct Tally {
    std::size_t unbegun = 0;
    std::size_t unfinished = 0;
  };

  // Runs one callback, or sleeps until one may be due.
  void Serve(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;  // Guards the rest, and the `on_end` of watched jobs.
  std::condition_variable due_;
  std::condition_variable owner_done_;
  std::deque<JobPtr> watched_;
  std::deque<JobPtr> ended_;
  std::map<const void*, Tally> tallies_;  // Of owners with unfinished jobs.
  bool asleep_for_good_ = false;          // With no deadline to wake it.
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace ration::redis

#endif  // RATION_REDIS_NOTIFIER_H_
