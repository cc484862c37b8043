#include "core/bucket/buckets.h"

#include <algorithm>
#include <bitset>

namespace ration::internal {

std::int64_t TokensInAll(Rates rates, const Ticks* full_at, Nanos now) {
  if (rates.empty()) return kMaxTokens;
  const std::size_t i = Tightest(rates, full_at, now);
  return WholeTokens(rates[i], BalanceAt(rates[i], full_at[i], now));
}

Nanos TimeUntilAllFull(Rates rates, const Ticks* full_at, Nanos now) {
  Nanos longest = 0;
  for (std::size_t i = 0; i < rates.size(); ++i) {
    const Ticks missing = full_at[i] - TicksAt(rates[i], now);
    longest = std::max(longest, TimeToEarn(rates[i], missing));
  }
  return longest;
}

Nanos TimeUntilAllPaid(Rates rates, const Ticks* full_at, Nanos now,
                       std::uint64_t behind) {
  Nanos longest = 0;
  for (std::size_t i = 0; i < rates.size(); ++i) {
    const Ticks balance =
        BalanceAt(rates[i], Restore(rates[i], full_at[i], behind), now);
    longest = std::max(longest, TimeToEarn(rates[i], -balance));
  }
  return longest;
}

void ChargeAll(Rates rates, Ticks* full_at, Nanos now, std::uint64_t cost,
               Nanos deepest_debt) {
  for (std::size_t i = 0; i < rates.size(); ++i) {
    const Rate& rate = rates[i];
    const Ticks deepest =
        TicksAt(rate, now) + Capacity(rate) + TicksAt(rate, deepest_debt);
    full_at[i] = std::max(
        full_at[i], std::min(Spend(rate, full_at[i], now, cost), deepest));
  }
}

BucketStates CarryOver(Rates from, const Ticks* full_at, Rates to, Nanos now,
                       std::uint64_t promised) {
  BucketStates carried{};
  std::bitset<kMaxLimitsPerList> from_matched;
  std::bitset<kMaxLimitsPerList> to_matched;
  const auto match = [&](auto belong_together) {
    for (std::size_t t = 0; t < to.size(); ++t) {
      for (std::size_t f = 0; f < from.size() && !to_matched[t]; ++f) {
        if (from_matched[f] || !belong_together(from[f], to[t])) continue;
        from_matched[f] = to_matched[t] = true;
        const Ticks cap =
            TicksAt(to[t], now) + Capacity(to[t]) + Price(to[t], promised);
        // An unchanged limit keeps its debt too.
        carried[t] = from[f] == to[t]
                         ? full_at[f]
                         : std::min(Rescale(from[f], to[t], full_at[f]), cap);
      }
    }
  };
  match([](const Rate& a, const Rate& b) { return a == b; });
  match([](const Rate& a, const Rate& b) {
    return LimitOf(a).per == LimitOf(b).per;
  });
  match([](const Rate&, const Rate&) { return true; });
  return carried;
}

}  // namespace ration::internal
