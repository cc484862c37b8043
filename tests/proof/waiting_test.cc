// Seeded event loops that poll each reservation when it asks to be. They cover
// what the model leaves open, such as strangers who wait for their share of
// `total`, by checking the promises that hold whatever the turns are.

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "proof/effort.h"
#include "proof/model/dice.h"
#include "proof/model/exact_bucket.h"
#include "support/fixture.h"

namespace ration::proof {
namespace {

using namespace std::chrono_literals;

class EventLoop {
 public:
  explicit EventLoop(Dice& dice) : dice_(dice) {}

  void Run() {
    while (!dice_.exhausted() && !testing::Test::HasFailure()) {
      const int roll = dice_.Between(0, 9);
      if (roll < 7) {
        Arrive(dice_.Pick({"", "", "a", "b"}));
      } else if (roll < 8 && !pending_.empty()) {
        pending_.erase(
            std::next(pending_.begin(),
                      dice_.Between(0, static_cast<int>(pending_.size()) - 1)));
      } else {
        RunFor(dice_.Between(0, 1500) * 1ms);
      }
      RunFor(0s);
    }
    RunFor(1h);
    EXPECT_TRUE(pending_.empty());
    EXPECT_EQ(limiter_.Statistics().waiting, 0U);
  }

  int strangers_granted_late() const { return strangers_granted_late_; }

 private:
  struct Pending {
    std::string name;
    std::uint64_t cost;
    Duration arrived;
    Duration deadline;
    Reservation reservation;
    Duration timer{};
    bool woken = true;
  };

  Limit SmallLimit() {
    return {dice_.Between<std::int64_t>(1, 7), dice_.Pick<Duration>({1s, 3s}),
            dice_.Between<std::int64_t>(1, 9)};
  }

  Duration now() const { return limiter_.clock->Now(); }

  void Arrive(const std::string& name) {
    const auto cost = dice_.Pick<std::uint64_t>({1, 1, 1, 2, 3});
    const auto max_wait = dice_.Pick<Duration>({0s, 1s, 5s, 60s});
    const std::int64_t total_before = *limiter_.Peek("").total_tokens;
    Pending& pending =
        pending_.emplace_back(Pending{name, cost, now(), now() + max_wait,
                                      limiter_.Reserve(name, max_wait, cost)});
    pending.reservation.OnEarlierTurn([&pending] { pending.woken = true; });
    if (name.empty()) {
      const std::int64_t burst = *config_.total[0].burst;
      const std::int64_t share = (burst * config_.anonymous_percent + 99) / 100;
      // With all of it, they may put `total` in debt like anyone else.
      if (config_.anonymous_percent == 100) return;
      EXPECT_GE(*limiter_.Peek("").total_tokens,
                std::min(total_before, burst - share))
          << "a stranger drew past the share";
    }
  }

  void RunFor(Duration span) {
    const Duration end = now() + span;
    while (true) {
      for (Pending& pending : pending_) {
        const Duration due = now() + pending.reservation.delay();
        if (std::exchange(pending.woken, false)) pending.timer = due;
        EXPECT_LE(pending.timer, due) << "moved up without a wake-up";
        EXPECT_LE(pending.timer, pending.deadline);
      }
      const auto next = std::min_element(
          pending_.begin(), pending_.end(),
          [](const Pending& a, const Pending& b) { return a.timer < b.timer; });
      const bool fires = next != pending_.end() && next->timer <= end;
      limiter_.clock->Set(fires ? next->timer : end);
      if (!fires || testing::Test::HasFailure()) return;
      Fire(next);
    }
  }

  void Fire(std::list<Pending>::iterator pending) {
    const std::optional<Decision> decision = pending->reservation.Poll();
    if (!decision) {
      EXPECT_GT(pending->reservation.delay(), 0s) << "it would spin";
      pending->woken = true;
      return;
    }
    if (decision->admitted()) NoteGrant(pending);
    pending_.erase(pending);
  }

  void NoteGrant(std::list<Pending>::iterator granted) {
    EXPECT_TRUE(std::none_of(pending_.begin(), granted,
                             [&](const Pending& earlier) {
                               return earlier.name == granted->name &&
                                      earlier.reservation.delay() > 0s;
                             }))
        << "'" << granted->name << "' was served out of turn";
    if (granted->name.empty() && now() > granted->arrived) {
      ++strangers_granted_late_;
    }
    // A request that waits for one limit has paid the other in advance, so
    // grants may bunch. They still never outrun what was earned since time 0.
    for (const std::string& name : {granted->name, std::string("total")}) {
      const Limit& limit =
          name == "total" ? config_.total[0] : config_.caller[0];
      spent_[name] += granted->cost;
      EXPECT_LE((spent_[name] - *limit.burst) * limit.per.count(),
                Wide{now().count()} * limit.tokens)
          << "'" << name << "' gave more than it had earned";
    }
  }

  Dice& dice_;
  const SurfaceConfig config_ = {
      .caller = {SmallLimit()},
      .total = {SmallLimit()},
      .max_waiting = dice_.Pick<std::int64_t>({4, 64}),
      .anonymous_percent = dice_.Pick<std::int64_t>({50, 50, 25, 100})};
  test::Fixture limiter_{config_};
  std::list<Pending> pending_;  // In order of arrival.
  std::map<std::string, Wide> spent_;
  int strangers_granted_late_ = 0;
};

TEST(WaitingTest, RandomEventLoopsKeepEveryPromise) {
  int strangers_granted_late = 0;
  for (std::uint64_t seed = 0; seed < 2000 * Effort(); ++seed) {
    Dice dice = Dice::Seeded(seed, 300);
    EventLoop loop(dice);
    loop.Run();
    ASSERT_FALSE(HasFailure()) << "seed " << seed;
    strangers_granted_late += loop.strangers_granted_late();
  }
  EXPECT_GT(strangers_granted_late, 100);
}

}  // namespace
}  // namespace ration::proof
