#ifndef RATION_REDIS_CONNECTION_H_
#define RATION_REDIS_CONNECTION_H_

#include <hiredis.h>

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "redis/address.h"
#include "redis/thread.h"

namespace ration::redis {

// One socket to a server. hiredis connects, formats and parses, but the reads
// and writes are made here: its own have no overall deadline, and can raise
// SIGPIPE. Use it from one thread at a time.
class Connection {
 public:
  // Blocks for as long as the host's lookup takes, and then up to `patience`
  // for each of its addresses.
  static absl::StatusOr<Connection> Open(const Address& address,
                                         std::chrono::seconds patience);

  // Queues a command of up to five words for the next Exchange.
  void Queue(std::initializer_list<std::string_view> words);

  // Sends what is queued, and calls `on_reply` with each command's position and
  // reply. After an error the connection must be dropped: any of the other
  // commands may have run.
  absl::Status Exchange(
      Deadline deadline,
      absl::FunctionRef<void(std::size_t, const redisReply&)> on_reply);

  // Whether the server has hung up, or spoken unasked, since the last Exchange.
  bool IsBroken() const;

 private:
  Connection() = default;

  // Waits until it can, then sends some of `unsent` or receives something.
  absl::Status Transfer(std::string_view& unsent, Deadline deadline);

  std::unique_ptr<redisContext, void (*)(redisContext*)> context_{nullptr,
                                                                  redisFree};
  std::string output_;
  std::size_t queued_ = 0;
};

// The text of a string, status or error reply.
inline std::string_view TextOf(const redisReply& reply) {
  return {reply.str, reply.len};
}

}  // namespace ration::redis

#endif  // RATION_REDIS_CONNECTION_H_
