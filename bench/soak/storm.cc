#include "storm.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "audit.h"
#include "failing_new.h"
#include "memory_checks.h"
#include "numbered_name.h"
#include "ration/limiter.h"

namespace ration::soak {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr auto kReloadEvery = 100ms;
constexpr int kCallsPerRun = 32;
constexpr std::int64_t kMostInFlight = 48;

// A change of limits may give a caller more, so these stay as they are while
// everything around them changes. Bursts are large enough for batches.
constexpr Limit kCoarseLimit = {20'000, 1s, 10'000};
constexpr Limit kPreciseLimit = {20'000, 1s, 2000};
constexpr Limit kTotalLimit = {50'000, 1s, 5000};

Config StormConfig(std::uint64_t round) {
  const bool odd = round % 2 == 1;
  const auto wobble = static_cast<std::int64_t>(round % 7);
  SurfaceConfig plain = {.caller = {kCoarseLimit}, .max_waiting = wobble};
  SurfaceConfig layered = {.caller = {kPreciseLimit},
                           .total = {kTotalLimit},
                           .max_in_flight = kMostInFlight - 4 * wobble,
                           .max_in_flight_per_caller = 20 + wobble};
  // By turns it takes what `total` has left, and leaves that to strangers.
  layered.profiles["waiter"] = {
      .caller = {{round / 10 % 2 == 0 ? 100 : 100'000, 1s, 100}}};
  if (odd) {
    layered.caller.insert(layered.caller.begin(), {kMaxTokens, 1h});
    plain.clients["b"] = {};
  }
  const SurfaceConfig passing = {.caller = {{100 + wobble, 1s}}};
  return {.surfaces = {
              {"plain", plain}, {"layered", layered}, {"passing", passing}}};
}

// Its counts are judged after the threads are joined.
class Storm {
 public:
  explicit Storm(const StormOptions& options) : options_(options) {
    for (const Surface surface : {plain_, layered_}) {
      for (const std::string_view client : {"", "a", "b"}) {
        targets_.push_back(
            {KeyFor(surface, client, {}),
             Audit(surface == plain_ ? kCoarseLimit : kPreciseLimit,
                   options.length)});
      }
    }
  }

  void Run(Report& report) {
    start_ = Steady::now();
    std::vector<std::jthread> crew;
    crew.reserve(static_cast<std::size_t>(options_.threads));
    for (int i = 0; i < options_.threads; ++i) {
      crew.emplace_back([this] {
        while (!Over()) std::jthread([this] { Work(); }).join();
      });
    }
    Reload(report);
    crew.clear();
    handed_on_.clear();
    CheckBounds(report);
    CheckPermits(report);
    CheckPassing(report);
  }

 private:
  struct Target {
    PartitionKey key;
    Audit audit;
  };

  // A permit, and this program's own count of it.
  class CountedPermit {
   public:
    CountedPermit(Permit permit, Storm& storm)
        : permit_(std::move(permit)), count_(&storm.permits_out_) {
      const std::int64_t out = ++*count_;
      std::int64_t most = storm.most_permits_out_;
      while (out > most &&
             !storm.most_permits_out_.compare_exchange_weak(most, out)) {
      }
    }
    CountedPermit(const CountedPermit&) = delete;
    CountedPermit& operator=(const CountedPermit&) = delete;
    ~CountedPermit() { --*count_; }

   private:
    Permit permit_;
    std::atomic<std::int64_t>* count_;
  };

  Steady::duration Elapsed() const { return Steady::now() - start_; }

  std::uint64_t IdentitiesDue(Steady::duration by) const {
    return options_.identities_per_second *
           static_cast<std::uint64_t>(
               std::min<Steady::duration>(by, options_.length) / 1ms) /
           1000;
  }

  bool Over() const {
    return Elapsed() >= options_.length &&
           identities_ >= IdentitiesDue(options_.length);
  }

  // The life of one thread. It sleeps between rounds, so that reloads keep time
  // on a few cores and threads wake into each other's calls.
  void Work() {
    std::minstd_rand random(static_cast<unsigned>(++threads_started_));
    for (auto rounds = random() % 500 + 1; rounds > 0 && !Over(); --rounds) {
      for (int i = 0; i < 4; ++i) {
        Press(targets_[random() % targets_.size()], random() % 8 == 0);
      }
      WaitBriefly();
      DropHandedOn();
      PassThrough(/*without_memory=*/random() % 64 == 0);
      std::this_thread::sleep_for(random() % 4000 * 1us);
    }
  }

  void Press(Target& target, bool hand_on) {
    const Audit::Duration earliest = Audit::Earliest();
    std::int64_t admitted = 0;
    for (int i = 0; i < kCallsPerRun; ++i) {
      Decision decision = limiter_->TryAcquire(target.key);
      if (decision.admitted()) ++admitted;
      if (!decision.holds_permit()) continue;
      if (hand_on) {
        HandOn(decision.TakePermit());
      } else {
        const CountedPermit held(decision.TakePermit(), *this);
      }
    }
    const Audit::Duration latest = Audit::Latest();
    requests_ += kCallsPerRun;
    target.audit.Add(earliest, latest, admitted);
    if (target.key.surface() == layered_) {
      total_.Add(earliest, latest, admitted);
    }
  }

  // For another thread to drop, perhaps after this one has ended.
  void HandOn(Permit permit) {
    const std::lock_guard lock(mutex_);
    handed_on_.emplace_back(std::move(permit), *this);
  }

  // Cancels at once if it has to queue.
  void WaitBriefly() {
    const Audit::Duration earliest = Audit::Earliest();
    constexpr int kCost = 4;
    const std::optional<Decision> decision =
        limiter_->Reserve(KeyFor(layered_, {}, "waiter"), 1s, kCost).Poll();
    if (decision && decision->admitted()) {
      total_.Add(earliest, Audit::Latest(), kCost);
    }
    ++requests_;
  }

  void DropHandedOn() {
    const std::lock_guard lock(mutex_);
    for (int i = 0; i < 2 && !handed_on_.empty(); ++i) handed_on_.pop_front();
  }

  // Identities that call once and never again.
  void PassThrough(bool without_memory) {
    constexpr std::uint64_t kAtOnce = 64;
    if (identities_ >= IdentitiesDue(Elapsed())) return;
    const std::uint64_t first = identities_.fetch_add(kAtOnce);
    std::optional<OutOfMemory> shortage;
    if (without_memory) shortage.emplace();
    for (std::uint64_t i = first; i < first + kAtOnce; ++i) {
      const NumberedName name(
          i, i % 4 == 0 ? NumberedName::kLong : NumberedName::kShort);
      const Decision decision =
          limiter_->TryAcquire(KeyFor(passing_, name.view(), {}));
      if (decision.overflowed() ? !without_memory : !decision.admitted()) {
        ++passers_turned_away_;
      }
    }
    requests_ += kAtOnce;
  }

  void Reload(Report& report) {
    std::uint64_t reloads = 0;
    std::uint64_t settled = 0;
    std::uint64_t peak = 0;
    while (Elapsed() < options_.length) {
      std::this_thread::sleep_until(start_ + (reloads + 1) * kReloadEvery);
      if (!limiter_->Reconfigure(StormConfig(reloads + 1)).ok()) break;
      ++reloads;
      peak = std::max(peak, ResidentBytes());
      if (Elapsed() < options_.length / 3) settled = peak;
    }
    const auto due = static_cast<std::uint64_t>(options_.length / kReloadEvery);
    report.Check(reloads >= due * 99 / 100,
                 "%d reloads of %d due, with %d threads started", reloads, due,
                 threads_started_.load());
    report.Check(settled > 0 && peak <= settled * 11 / 10,
                 "memory is flat: %d MiB resident by a third of the way, and "
                 "at most %d MiB after",
                 settled >> 20, peak >> 20);
  }

  void CheckBounds(Report& report) const {
    const auto check = [&](const std::string& name, const Audit& audit) {
      const double beyond = audit.MostBeyondRefill();
      const double use = audit.Use(options_.length);
      const std::int64_t burst = audit.limit().effective_burst();
      // A bucket that was hardly used would keep any bound.
      report.Check(beyond <= static_cast<double>(burst) && use > 0.1,
                   "%s admitted at most %.0f beyond its refill (burst %d), "
                   "and %.1f%% of its rate",
                   name, beyond, burst, 100 * use);
    };
    for (const Target& target : targets_) {
      check(ToString(target.key), target.audit);
    }
    check("layered's total", total_);
  }

  void CheckPermits(Report& report) const {
    std::uint64_t outstanding = 0;
    std::uint64_t counted = 0;
    for (const SurfaceStatistics& statistics : limiter_->Statistics()) {
      outstanding += statistics.in_flight + statistics.waiting;
      for (const Outcomes& outcomes : statistics.by_kind) {
        counted += outcomes.admitted + outcomes.refused();
      }
    }
    for (const Target& target : targets_) {
      outstanding +=
          static_cast<std::uint64_t>(limiter_->Peek(target.key)->in_flight);
    }
    report.Check(most_permits_out_ > 0 && most_permits_out_ <= kMostInFlight,
                 "at most %d permits were out, of %d", most_permits_out_.load(),
                 kMostInFlight);
    report.Check(outstanding == 0, "%d permits and waiters are left",
                 outstanding);
    report.Check(counted == requests_, "%d requests counted, of %d", counted,
                 requests_.load());
  }

  void CheckPassing(Report& report) const {
    const SurfaceStatistics statistics = limiter_->Statistics(passing_);
    report.Check(passers_turned_away_ == 0,
                 "%d identities passed through and %d are held; %d found no "
                 "bucket though there was memory",
                 identities_.load(), statistics.identities,
                 passers_turned_away_.load());
  }

  const StormOptions options_;
  const std::unique_ptr<Limiter> limiter_ =
      Limiter::Create(StormConfig(0)).value();
  const Surface plain_ = limiter_->surface("plain").value();
  const Surface layered_ = limiter_->surface("layered").value();
  const Surface passing_ = limiter_->surface("passing").value();
  std::vector<Target> targets_;
  Audit total_{kTotalLimit, options_.length};
  Steady::time_point start_;

  std::atomic<std::uint64_t> threads_started_{0};
  std::atomic<std::uint64_t> requests_{0};
  std::atomic<std::uint64_t> identities_{0};
  std::atomic<std::uint64_t> passers_turned_away_{0};
  std::atomic<std::int64_t> permits_out_{0};
  std::atomic<std::int64_t> most_permits_out_{0};

  std::mutex mutex_;
  std::deque<CountedPermit> handed_on_;  // Guarded by `mutex_`.
};

}  // namespace

void RunStorm(const StormOptions& options, Report& report) {
  Storm(options).Run(report);
}

}  // namespace ration::soak
