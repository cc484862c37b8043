#include "redis/notifier.h"

#include <utility>

namespace ration::redis {

absl::Status Notifier::Start() {
  return StartThread(
      [self = shared_from_this()] {
        std::unique_lock lock(self->mutex_);
        while (!self->stopping_) self->Serve(lock);
      },
      thread_);
}

void Notifier::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  due_.notify_one();
  if (thread_.get_id() == std::this_thread::get_id()) thread_.detach();
  if (thread_.joinable()) thread_.join();
}

void Notifier::Watch(const JobPtr& job) {
  std::unique_lock lock(mutex_);
  watched_.push_back(job);
  Tally& tally = tallies_[job->owner];
  ++tally.unbegun;
  ++tally.unfinished;
  if (!std::exchange(asleep_for_good_, false)) return;
  lock.unlock();
  due_.notify_one();
}

void Notifier::Ended(std::span<const JobPtr> jobs) {
  if (jobs.empty()) return;
  {
    const std::lock_guard lock(mutex_);
    ended_.insert(ended_.end(), jobs.begin(), jobs.end());
  }
  due_.notify_one();
}

void Notifier::Await(const void* owner) {
  std::unique_lock lock(mutex_);
  if (thread_.get_id() != std::this_thread::get_id()) {
    owner_done_.wait(lock, [&] { return !tallies_.contains(owner); });
    return;
  }
  while (tallies_.contains(owner) && tallies_[owner].unbegun > 0) Serve(lock);
}

void Notifier::Serve(std::unique_lock<std::mutex>& lock) {
  while (!watched_.empty() && watched_.front()->on_end == nullptr) {
    watched_.pop_front();
  }
  JobPtr job;
  if (!watched_.empty() && watched_.front()->deadline <= SteadyClock::now()) {
    job = watched_.front();
  } else if (!ended_.empty()) {
    job = std::move(ended_.front());
    ended_.pop_front();
    if (job->on_end == nullptr) return;
  } else {
    asleep_for_good_ = watched_.empty();
    if (asleep_for_good_) {
      due_.wait(lock);
    } else {
      due_.wait_until(lock, watched_.front()->deadline);
    }
    asleep_for_good_ = false;
    return;
  }

  --tallies_[job->owner].unbegun;
  absl::AnyInvocable<void()> on_end = std::exchange(job->on_end, nullptr);
  lock.unlock();
  on_end();
  on_end = nullptr;  // What it holds may own the limiter.
  lock.lock();
  if (--tallies_[job->owner].unfinished == 0) {
    tallies_.erase(job->owner);
    owner_done_.notify_all();
  }
}

}  // namespace ration::redis
