#include "proof/model/random_config.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>

#include "proof/model/exact_bucket.h"

namespace ration::proof {
namespace {

using namespace std::chrono_literals;

Limit RandomLimit(Dice& dice) {
  Limit limit;
  if (dice.OneIn(3)) {
    limit = {dice.AnySize(1, kMaxTokens),
             Duration(dice.AnySize(kMinPer.count(), kMaxPer.count())),
             dice.AnySize(1, kMaxTokens)};
  } else {
    // Few periods, so that limits tie and are matched by `per`. A burst of
    // dozens is what lets threads draw batches.
    limit = {dice.Between<std::int64_t>(1, 30),
             dice.Pick<Duration>({1s, 10s, 13s, 1ms, 1h}),
             dice.Between<std::int64_t>(1, dice.Pick({60, 6, 250}))};
  }
  const Wide fills_in_time =
      Wide{kMaxFillTime.count()} * limit.tokens / limit.per.count();
  limit.burst =
      static_cast<std::int64_t>(std::min<Wide>(*limit.burst, fills_in_time));
  if (dice.OneIn(6)) limit.burst.reset();
  return limit;
}

// Keeps some of the limits there are, in any position.
void ChangeLimits(Dice& dice, std::size_t least, std::vector<Limit>& limits) {
  std::vector<Limit> changed(std::max(
      least, dice.Pick<std::size_t>({1, 1, 1, 1, 0, 2, 2, 3, 0, 1, 1, 8})));
  for (Limit& limit : changed) {
    limit = !limits.empty() && dice.OneIn(3) ? dice.Pick(limits)
                                             : RandomLimit(dice);
  }
  limits = changed;
}

std::optional<std::int64_t> RandomInFlight(Dice& dice) {
  if (dice.OneIn(4)) return std::nullopt;
  return dice.Pick<std::int64_t>({2, 1, 3, 6, 12, 24, kMaxCount});
}

void ChangeTier(Dice& dice, const Caller& caller, SurfaceConfig& config) {
  if (caller.anonymous() || caller.name.size() > kMaxNameBytes) return;
  Tiers& tiers =
      caller.kind == PartitionKind::kClient ? config.clients : config.profiles;
  if (tiers.erase(caller.name) != 0 && dice.OneIn(2)) return;
  Tier& tier = tiers[caller.name];
  tier.exempt = dice.OneIn(3);
  if (tier.exempt) return;
  ChangeLimits(dice, 0, tier.caller);
  if (dice.OneIn(3)) tier.max_in_flight_per_caller = RandomInFlight(dice);
}

}  // namespace

void ChangeConfig(Dice& dice, const std::vector<Caller>& callers,
                  SurfaceConfig& config) {
  switch (dice.Between(0, 12)) {
    case 0:
    case 1:
      return ChangeLimits(dice, 1, config.caller);
    case 2:
      return ChangeLimits(dice, 0, config.anonymous);
    case 3:
    case 4:
      return ChangeLimits(dice, 0, config.total);
    case 5:
      config.max_in_flight = RandomInFlight(dice);
      return;
    case 6:
      config.max_in_flight_per_caller = RandomInFlight(dice);
      return;
    case 7:
      config.max_waiting = dice.Pick<std::int64_t>({4, 0, 1, 3, 1024});
      config.max_waiting_per_caller = dice.Pick<std::int64_t>({16, 0, 1, 2});
      return;
    case 8:
      config.anonymous_percent = dice.OneIn(2)
                                     ? dice.Between<std::int64_t>(0, 100)
                                     : dice.Pick<std::int64_t>({100, 100, 0});
      return;
    case 9:
      config.max_partitions = dice.Between<std::int64_t>(1, 4);
      return;
    case 10:
      config.shadow = !config.shadow && dice.OneIn(2);
      return;
    default:
      return ChangeTier(dice, dice.Pick(callers), config);
  }
}

SurfaceConfig RandomConfig(Dice& dice, const std::vector<Caller>& callers) {
  SurfaceConfig config = {.caller = {RandomLimit(dice)}};
  for (int changes = dice.Between(0, 9); changes > 0; --changes) {
    ChangeConfig(dice, callers, config);
  }
  return config;
}

}  // namespace ration::proof
