// A surface's configuration in the form that requests use. Immutable once
// published.

#ifndef RATION_CORE_POLICY_POLICY_H_
#define RATION_CORE_POLICY_POLICY_H_

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/base/sync.h"
#include "core/bucket/buckets.h"
#include "core/time/time_source.h"
#include "ration/config.h"
#include "ration/partition_key.h"

namespace ration::internal {

inline constexpr std::int64_t kUnlimited =
    std::numeric_limits<std::int64_t>::max();

// The position in Policy::plans of the plan for callers without a tier.
inline constexpr std::uint32_t kDefaultPlan = 0;

// The limits of one caller.
struct Plan {
  std::vector<Rate> rates;  // Empty for an exempt caller.
  Resolution resolution;
  // Over all of `rates`; see NarrowUntil.
  Nanos narrow_until = kForever;
  std::uint64_t least_burst = kMaxTokens;
  Nanos since = 0;  // When it came into force.
  std::int64_t max_in_flight = kUnlimited;
  bool needs_permit = false;  // Under either in-flight limit.

  // Whether its partitions need an Extension even when idle.
  bool extended = false;

  bool exempt() const { return rates.empty(); }
};

struct Policy {
  // `config` is valid. `previous` is the policy it replaces, or null.
  Policy(const SurfaceConfig& config, const Policy* previous, TimeSource& time);

  std::uint32_t PlanFor(PartitionKind kind, std::string_view name) const;
  const Plan& PlanOf(const PartitionKey& key) const {
    return key.kind() == PartitionKind::kAnonymous
               ? anonymous
               : plans[PlanFor(key.kind(), key.name())];
  }
  bool has_tiers() const { return plans.size() > 1; }
  // Whether a caller may draw only a share of `total`, and so never owe it.
  bool HeldToShare(bool anonymous_caller) const {
    return anonymous_caller && !strangers_have_all;
  }

  // Whether a caller without a tier meets one bucket and nothing else. Its
  // limit is repeated here, one load nearer to the request.
  bool plain;
  Rate plain_rate;
  Resolution plain_resolution;
  Nanos plain_narrow_until;

  // Flips with each change. Every partition is brought up to date before the
  // next one, so a bit tells whether it runs on `plans` or `previous_rates`.
  bool parity;
  bool shadow;
  bool shared;
  std::uint64_t revision;  // How many policies came before.

  std::vector<Plan> plans;
  std::vector<std::vector<Rate>> previous_rates;
  // Its resolution is that of everything the surface shares.
  Plan anonymous;

  std::vector<Rate> total;
  // `total` as strangers see it: the same states, with their share as burst.
  std::vector<Rate> anonymous_total;
  bool strangers_have_all = false;

  std::int64_t max_in_flight;
  std::int64_t anonymous_max_in_flight;
  std::int64_t max_waiting;
  std::int64_t anonymous_max_waiting;
  std::int64_t max_waiting_per_caller;
  std::int64_t max_partitions;

  // Positions in `plans`, for clients and for profiles.
  std::array<absl::flat_hash_map<std::string, std::uint32_t>, 2> tiers;
};

// The policy in force. Each thread keeps its own reference to the last one it
// used, so that checking for a change is one load and an old policy is freed
// when the last thread moves on. Holding it also keeps its address from being
// reused, which makes comparing pointers safe.
class PolicyCell {
 public:
  explicit PolicyCell(std::shared_ptr<const Policy> policy) {
    Publish(std::move(policy));
  }

  void Publish(std::shared_ptr<const Policy> policy) {
    const std::lock_guard lock(mutex_);
    owner_.swap(policy);
    current_.store(owner_.get(), kRelease);
  }

  // Relaxed is enough: nothing is read through the pointer, and a thread that
  // has acquired a partition sees a policy at least as new as its last
  // writer's.
  bool IsCurrent(const Policy* policy) const {
    return current_.load(kRelaxed) == policy;
  }

  // Brings `held` up to date, which may free the policy it held.
  const Policy& Refresh(std::shared_ptr<const Policy>& held) const {
    if (!IsCurrent(held.get())) [[unlikely]] {
      held = Get();
    }
    return *held;
  }

  [[gnu::noinline]] std::shared_ptr<const Policy> Get() const {
    const std::lock_guard lock(mutex_);
    return owner_;
  }

 private:
  Atomic<const Policy*> current_{nullptr};
  mutable Mutex mutex_;
  std::shared_ptr<const Policy> owner_;  // Guarded by `mutex_`.
};

}  // namespace ration::internal

#endif  // RATION_CORE_POLICY_POLICY_H_
