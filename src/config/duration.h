#ifndef RATION_CONFIG_DURATION_H_
#define RATION_CONFIG_DURATION_H_

#include <chrono>
#include <string>

#include "absl/status/statusor.h"

namespace ration::internal {

inline constexpr char kDurationSpellings[] =
    R"(write it like "250ms", "1s", "1.5m", "1h30m" or, for a day, "24h")";

// absl::ParseDuration, less what that would round or take as infinite. The
// error is a predicate, such as "is not a duration", and does not quote `text`.
absl::StatusOr<std::chrono::nanoseconds> ParseExactDuration(
    const std::string& text);

}  // namespace ration::internal

#endif  // RATION_CONFIG_DURATION_H_
