// What a server's authenticator tells an adapter. Plain values; nothing blocks.

#ifndef RATION_IDENTITY_H_
#define RATION_IDENTITY_H_

#include <optional>
#include <string>

#include "absl/base/attributes.h"
#include "ration/partition_key.h"

namespace ration {

// Names that authentication established, never text taken from the request.
// With neither, the caller is a welcome stranger. An authenticator returns
// std::nullopt in place of an Identity to refuse the credential.
struct Identity {
  // The name of the credential that authenticated.
  std::string client{};
  // The name of the trust profile that the connection's certificate matched.
  std::string profile{};

  friend bool operator==(const Identity&, const Identity&) = default;
};

// KeyFor on an authenticator's result: a refused credential is anonymous. The
// key borrows its name from `identity`.
[[nodiscard]] inline PartitionKey KeyFor(Surface surface,
                                         const std::optional<Identity>& identity
                                             ABSL_ATTRIBUTE_LIFETIME_BOUND) {
  if (!identity) return KeyFor(surface, "", "");
  return KeyFor(surface, identity->client, identity->profile);
}
void KeyFor(Surface, const std::optional<Identity>&&) = delete;

}  // namespace ration

#endif  // RATION_IDENTITY_H_
