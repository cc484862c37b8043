// The steps that every way of deciding a request has in common.

#ifndef RATION_CORE_SURFACE_RULES_H_
#define RATION_CORE_SURFACE_RULES_H_

#include <cstddef>
#include <cstdint>

#include "core/bucket/buckets.h"
#include "core/policy/policy.h"
#include "ration/internal/verdict.h"

namespace ration::internal {

// The caller's own limits: `rates` and the in-flight limit of `plan`.
template <typename T = Ticks>
Refusal CheckCaller(const Plan& plan, Rates rates, const Ticks* full_at,
                    std::int64_t in_flight, Nanos now, std::uint64_t cost) {
  const Refusal refusal = CheckAll<T>(rates, full_at, now, cost);
  if (refusal || in_flight < plan.max_in_flight) return refusal;
  return {.reason = Reason::kCallerInFlight};
}

inline bool HasRetryTime(Reason reason) {
  return reason == Reason::kCallerRate || reason == Reason::kTotalRate ||
         reason == Reason::kQueueFull;
}

// Fills in the outcome of `verdict`, apart from `balance`, `rate` and `holder`.
// `flags` are those that do not follow from the other arguments.
[[gnu::always_inline]] inline void SetOutcome(
    const Policy& policy, const Resolution& resolution, const Refusal& refusal,
    std::uint64_t cost, unsigned flags, Verdict& verdict) {
  if (!refusal) flags |= Verdict::kAdmitted;
  if (policy.shadow) flags |= Verdict::kAdmitted | Verdict::kShadow;
  if (refusal.by_total) flags |= Verdict::kTotal;
  if (refusal.by_share) flags |= Verdict::kShare;
  verdict.charge = refusal ? 0 : cost;
  verdict.retry_ns =
      HasRetryTime(refusal.reason) ? After(refusal.wait, resolution.margin) : 0;
  verdict.reason = refusal.reason;
  verdict.limit_index = refusal.limit_index;
  verdict.flags = static_cast<std::uint8_t>(flags);
}

// Fills in `balance` and `rate`.
template <typename T = Ticks>
void SetQuota(Rates rates, const Ticks* full_at, Nanos now,
              const Refusal& refusal, Verdict& verdict) {
  if (rates.empty()) {
    verdict.rate = {};
    verdict.balance = 0;
    return;
  }
  const auto balance = [&](std::size_t i) {
    return BalanceAt<T>(rates[i], static_cast<T>(full_at[i]), now);
  };
  std::size_t i = Tightest<T>(rates, full_at, now);
  // Among equals, the one that refused says most.
  if (const std::size_t refused = refusal.limit_index;
      refusal && !refusal.by_total && refused != i &&
      WholeTokens(rates[refused], balance(refused)) ==
          WholeTokens(rates[i], balance(i))) {
    i = refused;
  }
  verdict.balance = balance(i);
  verdict.rate = rates[i];
}

}  // namespace ration::internal

#endif  // RATION_CORE_SURFACE_RULES_H_
