#ifndef RATION_REDIS_ADDRESS_H_
#define RATION_REDIS_ADDRESS_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace ration::redis {

// Where a server is, and how to log in.
struct Address {
  std::string host{};
  int port = 6379;
  std::string socket_path{};  // If set, in place of `host` and `port`.
  std::string user{};
  std::string password{};
  int database = 0;

  friend bool operator==(const Address&, const Address&) = default;
};

// A mistyped URL can have its password anywhere, so errors quote none of it.
absl::StatusOr<Address> ParseUrl(std::string_view url);

}  // namespace ration::redis

#endif  // RATION_REDIS_ADDRESS_H_
