// The two ways to start a limiter that shares its buckets.

#ifndef RATION_EXAMPLES_REDIS_SHARED_LIMIT_H_
#define RATION_EXAMPLES_REDIS_SHARED_LIMIT_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "ration/limiter.h"

namespace example {

// On the built-in client.
absl::StatusOr<std::unique_ptr<ration::Limiter>> StartLimiter(
    const ration::Config& config);

// Stands for the EVAL of a client that the program already has.
using Eval = std::function<absl::StatusOr<std::string>(
    std::string_view script, std::string_view key, std::string_view argument)>;

absl::StatusOr<std::unique_ptr<ration::Limiter>> StartLimiterOn(
    const ration::Config& config, Eval eval);

}  // namespace example

#endif  // RATION_EXAMPLES_REDIS_SHARED_LIMIT_H_
