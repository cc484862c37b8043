#ifndef RATION_REDIS_BATCH_H_
#define RATION_REDIS_BATCH_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ration/redis.h"
#include "redis/script.h"
#include "redis/thread.h"

namespace ration::redis {

// Steps that make one round trip together. Those on one key share a call of the
// script, which takes them one by one, in order. Use it from one thread at a
// time; it keeps its memory from one trip to the next.
class Batch {
 public:
  void Clear();

  // Returns the step's call. Its key must live until Send has returned.
  std::size_t Add(const Step& step);

  // OK, or the first failure of a call.
  absl::Status Send(ScriptClient& client, Deadline deadline);

  // For each step once, in the order added.
  absl::StatusOr<Reading> TakeResult(std::size_t call, const Step& step);

  bool empty() const { return calls_.empty(); }

 private:
  struct Request {
    Step first;
    std::string argument;
    std::string_view unread;  // Of the reply.
  };

  std::vector<ScriptCall> calls_;
  std::vector<Request> requests_;  // Of `calls_`, and spare ones after.
  absl::flat_hash_map<std::string_view, std::size_t> last_call_on_key_;
};

}  // namespace ration::redis

#endif  // RATION_REDIS_BATCH_H_
