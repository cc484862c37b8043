#include "core/policy/policy.h"

#include <algorithm>

#include "absl/strings/string_view.h"

namespace ration::internal {
namespace {

std::vector<Rate> RatesOf(const std::vector<Limit>& limits) {
  std::vector<Rate> rates(limits.size());
  std::transform(limits.begin(), limits.end(), rates.begin(), RateOf);
  return rates;
}

// Rounded up.
std::int64_t Share(std::int64_t whole, std::int64_t percent) {
  return whole == kUnlimited ? whole : (whole * percent + 99) / 100;
}

Nanos ShortestFill(Rates rates) {
  Nanos shortest = kForever;
  for (const Rate& rate : rates) {
    // A share of nothing admits nothing, on any clock.
    if (rate.burst == 0) continue;
    shortest = std::min(shortest, TimeToEarn(rate, Capacity(rate)));
  }
  return shortest;
}

Plan MakePlan(const SurfaceConfig& surface, const Tier& tier) {
  Plan plan;
  if (tier.exempt) return plan;
  plan.rates = RatesOf(tier.caller.empty() ? surface.caller : tier.caller);
  for (const Rate& rate : plan.rates) {
    plan.narrow_until = std::min(plan.narrow_until, NarrowUntil(rate));
    plan.least_burst = std::min(plan.least_burst, rate.burst);
  }
  plan.max_in_flight = tier.max_in_flight_per_caller.value_or(
      surface.max_in_flight_per_caller.value_or(kUnlimited));
  plan.needs_permit = surface.max_in_flight || plan.max_in_flight != kUnlimited;
  plan.extended = plan.rates.size() > 1 || plan.needs_permit;
  return plan;
}

// Every plan that spends from `total` must show it the same time, so with a
// `total` the finest need sets the resolution of all.
void SetClocks(Policy& policy, TimeSource& time) {
  Nanos common = kForever;
  if (!policy.total.empty()) {
    common = std::min({ShortestFill(policy.total),
                       ShortestFill(policy.anonymous_total),
                       ShortestFill(policy.anonymous.rates)});
    for (const Plan& plan : policy.plans) {
      common = std::min(common, ShortestFill(plan.rates));
    }
  }
  const auto set = [&](Plan& plan) {
    plan.resolution =
        time.ResolutionFor(std::min(common, ShortestFill(plan.rates)));
    plan.since = time.Now(plan.resolution);
  };
  std::for_each(policy.plans.begin(), policy.plans.end(), set);
  set(policy.anonymous);
}

}  // namespace

Policy::Policy(const SurfaceConfig& config, const Policy* previous,
               TimeSource& time)
    : parity(previous != nullptr && !previous->parity),
      shadow(config.shadow),
      shared(config.shared),
      revision(previous == nullptr ? 0 : previous->revision + 1),
      plans{MakePlan(config, {})},
      anonymous(MakePlan(config, {.caller = config.anonymous})),
      total(RatesOf(config.total)),
      anonymous_total(total),
      max_in_flight(config.max_in_flight.value_or(kUnlimited)),
      anonymous_max_in_flight(Share(max_in_flight, config.anonymous_percent)),
      max_waiting(config.max_waiting),
      anonymous_max_waiting(Share(max_waiting, config.anonymous_percent)),
      max_waiting_per_caller(config.max_waiting_per_caller),
      max_partitions(config.max_partitions) {
  for (Rate& rate : anonymous_total) {
    rate.burst = static_cast<std::uint64_t>(
        Share(static_cast<std::int64_t>(rate.burst), config.anonymous_percent));
  }
  strangers_have_all = total.empty() || config.anonymous_percent == 100;

  const auto add_tiers = [&](PartitionKind kind, const Tiers& configured) {
    for (const auto& [name, tier] : configured) {
      tiers[static_cast<std::size_t>(kind)][name] =
          static_cast<std::uint32_t>(plans.size());
      plans.emplace_back(MakePlan(config, tier)).extended = true;
    }
  };
  add_tiers(PartitionKind::kClient, config.clients);
  add_tiers(PartitionKind::kProfile, config.profiles);

  if (previous != nullptr) {
    for (const Plan& plan : previous->plans) {
      previous_rates.push_back(plan.rates);
    }
  }
  SetClocks(*this, time);

  const Plan& usual = plans[kDefaultPlan];
  plain = !usual.extended && total.empty() && !shared;
  plain_rate = usual.rates.front();
  plain_resolution = usual.resolution;
  plain_narrow_until = usual.narrow_until;
}

std::uint32_t Policy::PlanFor(PartitionKind kind, std::string_view name) const {
  const auto& named = tiers[static_cast<std::size_t>(kind)];
  if (named.empty()) return kDefaultPlan;
  const auto tier = named.find(absl::string_view(name.data(), name.size()));
  return tier == named.end() ? kDefaultPlan : tier->second;
}

}  // namespace ration::internal
