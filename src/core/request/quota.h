#ifndef RATION_CORE_REQUEST_QUOTA_H_
#define RATION_CORE_REQUEST_QUOTA_H_

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "core/bucket/bucket.h"
#include "ration/decision.h"

namespace ration::internal {

// For a bucket that holds `balance`.
inline Quota QuotaOf(const Rate& rate, Ticks balance) {
  const std::int64_t remaining =
      std::max<std::int64_t>(WholeTokens(rate, balance), 0);
  const Ticks next_token = std::min(
      Price(rate, static_cast<std::uint64_t>(remaining) + 1), Capacity(rate));
  return {LimitOf(rate), remaining,
          std::chrono::nanoseconds(TimeToEarn(rate, next_token - balance)),
          std::chrono::nanoseconds(TimeToEarn(rate, Capacity(rate) - balance))};
}

}  // namespace ration::internal

#endif  // RATION_CORE_REQUEST_QUOTA_H_
