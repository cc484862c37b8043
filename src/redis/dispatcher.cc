#include "redis/dispatcher.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "redis/errand.h"

namespace ration::redis {
namespace {

constexpr int kFailuresToOpen = 3;
constexpr std::chrono::milliseconds kProbeInterval(250);
// Keeps a trip far shorter than a timeout, and other clients' waits short.
constexpr std::size_t kMostJobsPerTrip = 256;
constexpr std::size_t kMostJobsQueued = 65'536;
constexpr std::size_t kUnsent = ~std::size_t{0};

// It writes, since a replica or a full server still answers reads.
std::shared_ptr<Errand> MakeProbe(std::string_view key, Deadline deadline) {
  static constexpr internal::Rate kLimit[] = {
      internal::RateOf({.tokens = 1, .per = std::chrono::milliseconds(1)})};
  auto probe = std::make_shared<Errand>(
      deadline,
      std::vector<Step>{{.key = key,
                         .limits = kLimit,
                         .operation = Operation::kCharge,
                         .tokens = 1,
                         .reach = kLimit}},
      nullptr);
  probe->insistent = true;
  return probe;
}

}  // namespace

Dispatcher::Dispatcher(std::unique_ptr<ScriptClient> client, bool punctual,
                       std::chrono::nanoseconds timeout, std::string probe_key)
    : punctual_(punctual),
      timeout_(timeout),
      probe_key_(std::move(probe_key)),
      client_(std::move(client)) {}

Dispatcher::~Dispatcher() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  HandOver(lock);
  if (thread_.joinable()) thread_.join();
  notifier_->Stop();
}

absl::Status Dispatcher::Start() {
  absl::Status status = notifier_->Start();
  return status.ok() ? StartThread([this] { Work(); }, thread_) : status;
}

void Dispatcher::Run(const JobPtr& job) {
  std::unique_lock lock(mutex_);
  const bool accepted = Enqueue(job);
  // A trip cut short by the caller's deadline would cost the connection, so one
  // that has used much of its time leaves the rest to the thread.
  while (punctual_ && !driving_ && queue_.size() == 1 &&
         queue_.front() == job &&
         job->deadline - SteadyClock::now() > timeout_ / 2) {
    Drive(lock, job->deadline);
  }
  HandOver(lock);
  if (accepted) job->Await();
}

void Dispatcher::RunAsync(const JobPtr& job) {
  // The callback may destroy the store before this returns.
  const std::shared_ptr<Dispatcher> self = shared_from_this();
  notifier_->Watch(job);
  std::unique_lock lock(mutex_);
  const bool accepted = Enqueue(job);
  HandOver(lock);
  if (!accepted) notifier_->Ended({&job, 1});
}

absl::Status Dispatcher::Probe() {
  const std::shared_ptr<Errand> probe = MakeProbe(probe_key_, NewDeadline());
  Run(probe);
  return probe->readings().status();
}

bool Dispatcher::Enqueue(const JobPtr& job) {
  // A client that never returns would never be counted as failing.
  if (driving_ && job->deadline - trip_deadline_ > kFailuresToOpen * timeout_) {
    Record(absl::DeadlineExceededError("the Redis client overran its deadline"),
           kFailuresToOpen);
  }
  if (queue_.size() >= kMostJobsQueued) {
    job->Advance(
        absl::UnavailableError("too many calls are waiting for Redis"));
    return false;
  }
  queue_.push_back(job);
  return true;
}

void Dispatcher::HandOver(std::unique_lock<std::mutex>& lock) {
  const bool wake =
      !driving_ && (!queue_.empty() || !outage_.ok() || stopping_);
  lock.unlock();
  if (wake) has_work_.notify_one();
}

void Dispatcher::Work() {
  std::unique_lock lock(mutex_);
  while (!stopping_ || !queue_.empty()) {
    if (driving_ || (queue_.empty() && outage_.ok())) {
      has_work_.wait(lock);
    } else if (!queue_.empty()) {
      Drive(lock, NewDeadline());
    } else if (SteadyClock::now() < next_probe_) {
      has_work_.wait_until(lock, Deadline(next_probe_));
    } else {
      queue_.push_back(MakeProbe(probe_key_, NewDeadline()));
    }
  }
}

void Dispatcher::Drive(std::unique_lock<std::mutex>& lock, Deadline deadline) {
  const auto end = queue_.begin() + static_cast<std::ptrdiff_t>(std::min(
                                        queue_.size(), kMostJobsPerTrip));
  driven_.assign(std::make_move_iterator(queue_.begin()),
                 std::make_move_iterator(end));
  queue_.erase(queue_.begin(), end);
  const absl::Status outage = outage_;
  driving_ = true;
  trip_deadline_ = deadline;
  lock.unlock();

  const std::optional<absl::Status> trip = MakeTrip(deadline, outage);

  lock.lock();
  driving_ = false;
  if (trip) Record(*trip);
  // Ahead of newer jobs: they are nearer their deadlines, and tokens that are
  // going back may be wanted.
  queue_.insert(queue_.begin(), std::make_move_iterator(driven_.begin()),
                std::make_move_iterator(driven_.end()));
}

std::optional<absl::Status> Dispatcher::MakeTrip(Deadline deadline,
                                                 const absl::Status& outage) {
  const Deadline now = SteadyClock::now();
  batch_.Clear();
  calls_.clear();
  for (const JobPtr& job : driven_) {
    const bool send = job->insistent || (outage.ok() && now < job->deadline);
    calls_.push_back(send ? batch_.Add(job->step) : kUnsent);
  }
  std::optional<absl::Status> trip;
  if (!batch_.empty()) trip = batch_.Send(*client_, deadline);

  const auto result_for = [&](std::size_t i) -> absl::StatusOr<Reading> {
    if (calls_[i] != kUnsent) {
      return batch_.TakeResult(calls_[i], driven_[i]->step);
    }
    if (!outage.ok()) return outage;
    return absl::DeadlineExceededError("Redis did not answer in time");
  };
  for (std::size_t i = 0; i < driven_.size(); ++i) {
    JobPtr& job = driven_[i];
    if (job->Advance(result_for(i))) continue;
    if (job->owner == nullptr) {
      std::exchange(job, nullptr)->End();
    } else {
      ended_.push_back(std::move(job));
    }
  }
  notifier_->Ended(ended_);
  ended_.clear();
  std::erase(driven_, nullptr);
  return trip;
}

void Dispatcher::Record(const absl::Status& trip, int weight) {
  failures_in_a_row_ =
      trip.ok() ? 0 : std::min(failures_in_a_row_ + weight, kFailuresToOpen);
  const bool open = failures_in_a_row_ == kFailuresToOpen;
  outage_ = open ? trip : absl::OkStatus();
  if (open) next_probe_ = SteadyClock::now() + kProbeInterval;
  if (open != breaker_is_open()) {
    breaker_is_open_.store(open, std::memory_order_relaxed);
  }
}

}  // namespace ration::redis
