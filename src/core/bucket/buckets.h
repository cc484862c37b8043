// The arithmetic of a list of buckets that are spent together. Like bucket.h it
// knows no storage and no clock. `full_at` has one state for each rate.

#ifndef RATION_CORE_BUCKET_BUCKETS_H_
#define RATION_CORE_BUCKET_BUCKETS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/bucket/bucket.h"
#include "ration/reason.h"

namespace ration::internal {

using Rates = std::span<const Rate>;
using BucketStates = std::array<Ticks, kMaxLimitsPerList>;

// Why a request cannot pass, if it cannot.
struct Refusal {
  Nanos wait = 0;  // kForever for "never", 0 for a missing permit.
  Reason reason = Reason::kNone;
  std::uint8_t limit_index = 0;
  bool by_total = false;
  bool by_share = false;

  explicit operator bool() const { return reason != Reason::kNone; }
};

// The one to report: that with the longer wait, or else the first.
inline Refusal Worse(const Refusal& first, const Refusal& second) {
  return !first || second.wait > first.wait ? second : first;
}

// Whether one bucket that holds `balance` can pay `cost`, after `ahead` tokens
// that others have a claim to.
template <typename T = Ticks>
Refusal Check(const Rate& rate, Exactly<T> balance, std::uint64_t cost,
              std::uint64_t ahead = 0) {
  const T missing = Price<T>(rate, cost) + Price<T>(rate, ahead) - balance;
  if (missing <= 0 || cost == 0) [[likely]] {
    return {};
  }
  if (cost > rate.burst) return {.wait = kForever, .reason = Reason::kNever};
  return {.wait = std::min(TimeToEarn(rate, missing), kForever - 1),
          .reason = Reason::kCallerRate};
}

template <typename T = Ticks>
Refusal CheckAll(Rates rates, const Ticks* full_at, Nanos now,
                 std::uint64_t cost, std::uint64_t ahead = 0) {
  Refusal worst;
  for (std::size_t i = 0; i < rates.size(); ++i) {
    const T balance = BalanceAt<T>(rates[i], static_cast<T>(full_at[i]), now);
    if (Refusal refusal = Check<T>(rates[i], balance, cost, ahead)) {
      refusal.limit_index = static_cast<std::uint8_t>(i);
      worst = Worse(worst, refusal);
    }
  }
  return worst;
}

// Whether CheckAll would pass, without the cost of saying why not.
template <typename T>
bool AllPass(Rates rates, const Ticks* full_at, Nanos now, std::uint64_t cost) {
  for (std::size_t i = 0; i < rates.size(); ++i) {
    if (Check<T>(rates[i],
                 BalanceAt<T>(rates[i], static_cast<T>(full_at[i]), now), cost))
      return false;
  }
  return true;
}

template <typename T = Ticks>
void SpendAll(Rates rates, Ticks* full_at, Nanos now, std::uint64_t cost) {
  for (std::size_t i = 0; i < rates.size(); ++i) {
    full_at[i] = Spend<T>(rates[i], static_cast<T>(full_at[i]), now, cost);
  }
}

inline void RestoreAll(Rates rates, Ticks* full_at, std::uint64_t tokens) {
  for (std::size_t i = 0; i < rates.size(); ++i) {
    full_at[i] = Restore(rates[i], full_at[i], tokens);
  }
}

// The position of the bucket with the fewest tokens. `rates` is not empty.
template <typename T = Ticks>
std::size_t Tightest(Rates rates, const Ticks* full_at, Nanos now) {
  const auto balance = [&](std::size_t i) {
    return BalanceAt<T>(rates[i], static_cast<T>(full_at[i]), now);
  };
  std::size_t tightest = 0;
  for (std::size_t i = 1; i < rates.size(); ++i) {
    if (HoldsFewer<T>(rates[i], balance(i), rates[tightest],
                      balance(tightest))) {
      tightest = i;
    }
  }
  return tightest;
}

// Whole tokens in the tightest bucket; kMaxTokens for an empty list.
std::int64_t TokensInAll(Rates rates, const Ticks* full_at, Nanos now);

Nanos TimeUntilAllFull(Rates rates, const Ticks* full_at, Nanos now);

// How long until no bucket is in debt, leaving out the last `behind` tokens
// that were spent.
Nanos TimeUntilAllPaid(Rates rates, const Ticks* full_at, Nanos now,
                       std::uint64_t behind);

// Spends `cost`, but deepens no debt past `deepest_debt` of refill.
void ChargeAll(Rates rates, Ticks* full_at, Nanos now, std::uint64_t cost,
               Nanos deepest_debt);

// The states under `to` of buckets that ran under `from` until `now`. Waiters
// were `promised` tokens that the new cap must leave spent.
BucketStates CarryOver(Rates from, const Ticks* full_at, Rates to, Nanos now,
                       std::uint64_t promised);

}  // namespace ration::internal

#endif  // RATION_CORE_BUCKET_BUCKETS_H_
