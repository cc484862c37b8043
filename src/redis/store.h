#ifndef RATION_REDIS_STORE_H_
#define RATION_REDIS_STORE_H_

#include <memory>

#include "ration/clock.h"
#include "ration/redis.h"

namespace ration::redis {

// CreateStore, with remembered refusals timed by `clock`, for tests that also
// set the server's time. It must never go backwards.
absl::StatusOr<std::shared_ptr<Store>> CreateStoreOnClock(
    const RedisConfig& config, std::unique_ptr<ScriptClient> client,
    std::shared_ptr<Clock> clock);

}  // namespace ration::redis

#endif  // RATION_REDIS_STORE_H_
