// A shared store that answers when the test says so.

#ifndef RATION_TESTS_SUPPORT_SLOW_STORE_H_
#define RATION_TESTS_SUPPORT_SLOW_STORE_H_

#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "ration/shared_store.h"
#include "support/test_limiter.h"

namespace ration::test {

// A blocking call finds it unavailable.
class SlowStore final : public SharedStore {
 public:
  // Waits for an asynchronous request, which calling the result answers.
  absl::AnyInvocable<void(SharedAnswer)> AwaitRequest() {
    absl::AnyInvocable<void(SharedAnswer)> done;
    Eventually([&] {
      const std::lock_guard lock(mutex_);
      done = std::exchange(pending_, nullptr);
      return done != nullptr;
    });
    return done;
  }

  void AcquireAsync(const SharedCaller&, std::uint64_t,
                    absl::AnyInvocable<void(SharedAnswer)> done) override {
    const std::lock_guard lock(mutex_);
    pending_ = std::move(done);
  }
  SharedAnswer Acquire(const SharedCaller&, std::uint64_t) override {
    return {.reason = Reason::kStoreUnavailable};
  }

  std::vector<ConfigFault> FindFaults(const Config&) const override {
    return {};
  }
  WhenUnavailable when_unavailable() const override {
    return WhenUnavailable::kRefuse;
  }
  std::optional<SharedAnswer> Recall(const SharedCaller&,
                                     std::uint64_t) override {
    return std::nullopt;
  }
  absl::Status Refund(const SharedCaller&, std::uint64_t) override {
    return Away();
  }
  absl::Status Charge(const SharedCaller&, std::uint64_t) override {
    return Away();
  }
  absl::Status Reset(const SharedCaller&) override { return Away(); }
  absl::StatusOr<Balance> Peek(const SharedCaller&) override { return Away(); }

 private:
  static absl::Status Away() { return absl::UnavailableError("slow store"); }

  std::mutex mutex_;
  absl::AnyInvocable<void(SharedAnswer)> pending_;  // Guarded by `mutex_`.
};

// One shared surface, "api".
inline Config SharedApi() {
  SurfaceConfig api = PerHour(10);
  api.shared = true;
  api.max_in_flight = 10;
  return {.surfaces = {{"api", api}}, .redis = RedisConfig{"redis://unused"}};
}

}  // namespace ration::test

#endif  // RATION_TESTS_SUPPORT_SLOW_STORE_H_
