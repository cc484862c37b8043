// A limiter on a fake clock, for the adapters' tests.

#ifndef RATION_TESTS_SUPPORT_TEST_LIMITER_H_
#define RATION_TESTS_SUPPORT_TEST_LIMITER_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <thread>
#include <utility>

#include "ration/limiter.h"

namespace ration::test {

// `tokens` for each caller, and none more while a test runs.
inline SurfaceConfig PerHour(std::int64_t tokens) {
  return {.caller = {{.tokens = tokens, .per = std::chrono::hours(1)}}};
}

struct TestLimiter {
  explicit TestLimiter(const Config& config, LimiterOptions options)
      : owned(Limiter::Create(config, std::move(options)).value()) {}
  // One surface, "api".
  explicit TestLimiter(const SurfaceConfig& api)
      : owned(Limiter::Create({.surfaces = {{"api", api}}}, {.clock = clock})
                  .value()) {}

  Surface api() const { return limiter.surface("api").value(); }
  SurfaceStatistics statistics() const { return limiter.Statistics(api()); }
  Outcomes of(PartitionKind kind) const { return statistics().of(kind); }
  Decision Take(std::string_view client, std::uint64_t cost = 1) const {
    return limiter.TryAcquire(KeyFor(api(), client, ""), cost);
  }

  std::shared_ptr<FakeClock> clock = std::make_shared<FakeClock>();
  std::unique_ptr<Limiter> owned;
  Limiter& limiter = *owned;
};

// For what a server does just after its client has the answer.
inline bool Eventually(const std::function<bool()>& condition) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

}  // namespace ration::test

#endif  // RATION_TESTS_SUPPORT_TEST_LIMITER_H_
