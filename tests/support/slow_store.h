// A shared store that answers when the test says so.

#ifndef RATION_TESTS_SUPPORT_SLOW_STORE_H_
#define RATION_TESTS_SUPPORT_SLOW_STORE_H_

#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "core/surface/shared_buckets.h"
#include "ration/shared_store.h"
#include "support/fixture.h"

namespace ration::test {

// A blocking call finds it unavailable. Answer every request before the limiter
// is destroyed.
class SlowStore final : public SharedStore {
 public:
  using Done = absl::AnyInvocable<void(const internal::SharedAnswer&)>;

  // Waits for an asynchronous request, which calling the result answers.
  Done AwaitRequest() {
    Done done;
    Eventually([&] {
      const std::lock_guard lock(mutex_);
      done = std::exchange(pending_, nullptr);
      return done != nullptr;
    });
    return done;
  }

  std::unique_ptr<internal::SharedBuckets> Open() override {
    return std::make_unique<Buckets>(*this);
  }

 private:
  struct Buckets final : internal::SharedBuckets {
    using Key = const PartitionKey&;
    using Limits = internal::SharedLimits;

    explicit Buckets(SlowStore& owner) : store(owner) {}

    void AcquireAsync(Key, Limits, std::uint64_t, Done done) override {
      const std::lock_guard lock(store.mutex_);
      store.pending_ = std::move(done);
    }
    internal::SharedAnswer Acquire(Key, Limits, std::uint64_t) override {
      return {.reason = Reason::kStoreUnavailable};
    }
    WhenUnavailable when_unavailable() const override {
      return WhenUnavailable::kRefuse;
    }
    std::optional<internal::SharedAnswer> Recall(Key, const Limits&,
                                                 std::uint64_t) override {
      return std::nullopt;
    }
    void AwaitAnswers() override {}
    absl::Status Refund(Key, Limits, std::uint64_t) override { return away; }
    absl::Status Charge(Key, Limits, std::uint64_t) override { return away; }
    absl::Status Reset(Key, Limits) override { return away; }
    absl::StatusOr<internal::SharedStates> Peek(Key, Limits) override {
      return away;
    }

    SlowStore& store;
    const absl::Status away = absl::UnavailableError("slow store");
  };

  std::mutex mutex_;
  Done pending_;  // Guarded by `mutex_`.
};

// For a Fixture: a limiter whose surface is shared through `store`.
inline std::unique_ptr<Limiter> SharedOn(std::shared_ptr<SlowStore> store) {
  SurfaceConfig api = PerHour(10);
  api.shared = true;
  api.max_in_flight = 10;
  return Limiter::Create(ApiConfig(api), {.shared_store = std::move(store)})
      .value();
}

}  // namespace ration::test

#endif  // RATION_TESTS_SUPPORT_SLOW_STORE_H_
