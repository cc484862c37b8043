// Seeded traffic from thousands of identities, each held against a bucket that
// is never forgotten. The table splits, probes, reclaims and meets its cap.

#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <unordered_map>

#include "proof/effort.h"
#include "proof/model/dice.h"
#include "proof/model/exact_bucket.h"
#include "support/fixture.h"

namespace ration::proof {
namespace {

using namespace std::chrono_literals;

class Crowd {
 public:
  Crowd(std::uint64_t seed, std::int64_t cap)
      : dice_(Dice::Seeded(seed, 200'000)),
        config_{.caller = {{1, 2s, 3}}, .max_partitions = cap} {}

  // Callers come from a window of numbers that slides on as time passes.
  void Run() {
    for (int calls = 0; !dice_.exhausted() && !testing::Test::HasFailure();
         ++calls) {
      Try(NameOf(calls / 2 + dice_.Between(0, 6000)));
      if (calls % 2000 == 1999) Pass(dice_.Between(0, 2000) * 1ms);
      if (calls % 7000 == 6999) ChangeLimit();
    }
    const SurfaceStatistics statistics = limiter_.Statistics();
    EXPECT_LE(statistics.identities, config_.max_partitions);
    EXPECT_LT(statistics.identities, buckets_.size()) << "none was forgotten";
    EXPECT_LE(statistics.bytes, WorstCaseBytes(config_, kLongestName));
  }

  std::uint64_t overflowed() const {
    return limiter_.Statistics().overflow_requests;
  }

 private:
  static constexpr int kLongestName = 70;

  static std::string NameOf(int number) {
    std::string name = std::to_string(number);
    name.resize(static_cast<std::size_t>(6 + number % (kLongestName - 5)), '-');
    return name;
  }

  void Try(const std::string& name) {
    ExactBucket& bucket =
        buckets_.try_emplace(name, config_.caller[0]).first->second;
    const int cost = dice_.Between(1, 2);
    const std::uint64_t held = limiter_.Statistics().identities;
    const Decision decision =
        limiter_.Try(name, static_cast<std::uint64_t>(cost));
    if (decision.overflowed()) {
      EXPECT_TRUE(bucket.full()) << name << " was forgotten too soon";
      EXPECT_EQ(held, config_.max_partitions);
      return;
    }
    const Duration wait = bucket.TimeToWithin(bucket.burst() - cost);
    if (wait == 0s) bucket.Spend(cost);
    EXPECT_EQ(decision.retry_after().value_or(0s), wait) << name;
    EXPECT_EQ(decision.quota()->until_full, bucket.TimeToWithin(0)) << name;
  }

  void Pass(Duration time) {
    limiter_.clock->Advance(time);
    for (auto& [name, bucket] : buckets_) bucket.Pass(time);
  }

  void ChangeLimit() {
    config_.caller = {{dice_.Between<std::int64_t>(1, 7), 7s,
                       dice_.Between<std::int64_t>(2, 4)}};
    EXPECT_TRUE(limiter_.Change(config_).ok());
    for (auto& [name, bucket] : buckets_) {
      ExactBucket changed(config_.caller[0]);
      changed.TakeOver(bucket, 0);
      bucket = changed;
    }
  }

  Dice dice_;
  SurfaceConfig config_;
  test::Fixture limiter_{config_};
  std::unordered_map<std::string, ExactBucket> buckets_;
};

TEST(CrowdTest, ForgettingAndGrowingChangeNoAnswer) {
  for (std::uint64_t seed = 0; seed < Effort() && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Crowd roomy(seed, 1'000'000);
    roomy.Run();
    EXPECT_EQ(roomy.overflowed(), 0U);
    Crowd capped(seed, 4000);
    capped.Run();
    EXPECT_GT(capped.overflowed(), 0U);
  }
}

}  // namespace
}  // namespace ration::proof
