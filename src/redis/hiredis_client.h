#ifndef RATION_REDIS_HIREDIS_CLIENT_H_
#define RATION_REDIS_HIREDIS_CLIENT_H_

#include <memory>
#include <string_view>

#include "ration/redis.h"
#include "redis/address.h"

namespace ration::redis {

// The built-in client: one pipelined connection to one server, which it starts
// to make at once. Run keeps to its deadline whatever happens, so any thread
// may call it, one at a time. `script` is the one that Run will be given, and
// lives for ever.
std::unique_ptr<ScriptClient> MakeHiredisClient(Address address,
                                                std::string_view script);

}  // namespace ration::redis

#endif  // RATION_REDIS_HIREDIS_CLIENT_H_
