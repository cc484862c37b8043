// Whose capacity a request spends.
//
// A limiter keeps an entry for every key it is given, so whoever can choose
// keys can allocate its memory. KeyFor is the only way to make one, and it
// trusts its arguments: hand it only what authentication established. Never a
// header, path, query, origin, user agent or address, not even as a fallback.
//
// Everything here is an immutable value, safe to use from any thread. Nothing
// blocks, and only the functions that return strings allocate.

#ifndef RATION_PARTITION_KEY_H_
#define RATION_PARTITION_KEY_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/base/attributes.h"

namespace ration {

class OwningKey;

namespace internal {
class SurfaceState;
struct Access;
}  // namespace internal

// How the partition of unauthenticated requests prints. A client of this name
// is an ordinary client.
inline constexpr std::string_view kAnonymousIdentity = "<anonymous>";

// A longer name is refused with Reason::kNameTooLong, and nothing is stored.
inline constexpr std::size_t kMaxNameBytes = 1024;

enum class PartitionKind : std::uint8_t { kClient, kProfile, kAnonymous };

inline constexpr PartitionKind kPartitionKinds[] = {
    PartitionKind::kClient, PartitionKind::kProfile, PartitionKind::kAnonymous};

// "client", "profile" or "anonymous".
std::string_view ToString(PartitionKind kind);

// A part of a server with limits of its own, from Limiter::surface(). Cheap to
// copy, and valid as long as its limiter, across Reconfigure.
class Surface {
 public:
  std::string_view name() const;
  // Whether its buckets are in a shared store. That never changes.
  bool shared() const;

  friend bool operator==(Surface, Surface) = default;

 private:
  friend class Limiter;
  friend struct internal::Access;
  explicit Surface(internal::SurfaceState* state) : state_(state) {}

  internal::SurfaceState* state_;
};

// Whether `name` counts as no name: empty, or all ASCII whitespace.
constexpr bool IsBlank(std::string_view name) {
  for (const char c : name) {
    if (c > ' ') [[likely]] {
      return false;
    }
    if (c != ' ' && (c < '\t' || c > '\r')) return false;
  }
  return true;
}

// One partition of one surface. It borrows its name from KeyFor's argument,
// which must outlive every use of the key. Nothing that a limiter returns or
// keeps refers to that string.
class PartitionKey {
 public:
  // The copy would outlive the name; see OwningKey.
  PartitionKey(OwningKey&&) = delete;
  PartitionKey& operator=(OwningKey&&) = delete;
  PartitionKey(const PartitionKey&) = default;
  PartitionKey& operator=(const PartitionKey&) = default;

  Surface surface() const { return surface_; }
  PartitionKind kind() const { return kind_; }
  // Unescaped; kAnonymousIdentity for the anonymous partition.
  std::string_view name() const { return name_; }

  friend bool operator==(const PartitionKey&, const PartitionKey&) = default;

 private:
  friend PartitionKey KeyFor(Surface surface, std::string_view client,
                             std::string_view profile);
  PartitionKey(Surface surface, PartitionKind kind, std::string_view name)
      : surface_(surface), kind_(kind), name_(name) {}

  Surface surface_;
  PartitionKind kind_;
  std::string_view name_;
};

// The partition that pays for a request. `client` names the credential that
// authenticated, and `profile` the trust profile that the connection's
// certificate matched. A client wins over a profile; with neither, the request
// is anonymous. For a refused credential pass neither, whatever the
// certificate. Names that are not blank are compared whole, byte for byte.
[[nodiscard]] inline PartitionKey KeyFor(
    Surface surface, std::string_view client ABSL_ATTRIBUTE_LIFETIME_BOUND,
    std::string_view profile ABSL_ATTRIBUTE_LIFETIME_BOUND) {
  if (!IsBlank(client)) return {surface, PartitionKind::kClient, client};
  if (!IsBlank(profile)) return {surface, PartitionKind::kProfile, profile};
  return {surface, PartitionKind::kAnonymous, kAnonymousIdentity};
}

namespace internal {
template <typename T>
concept TemporaryString = std::same_as<std::remove_const_t<T>, std::string>;

struct OwnedNames {
  std::string client;
  std::string profile;
};
}  // namespace internal

// What KeyFor returns when a name is a temporary std::string: a key that keeps
// the string alive. Pass it on or hold it in `auto`; copying it into a plain
// PartitionKey, which would dangle, does not compile.
class OwningKey : private internal::OwnedNames, public PartitionKey {
 public:
  OwningKey(const OwningKey&) = delete;
  OwningKey& operator=(const OwningKey&) = delete;

  // For KeyFor, below.
  OwningKey(Surface surface, internal::OwnedNames&& names)
      : OwnedNames(std::move(names)),
        PartitionKey(KeyFor(surface, client, profile)) {}
};

template <std::convertible_to<std::string_view> Client = std::string_view,
          std::convertible_to<std::string_view> Profile = std::string_view>
requires internal::TemporaryString<Client> || internal::TemporaryString<Profile>
[[nodiscard]] OwningKey KeyFor(Surface surface, Client&& client,
                               Profile&& profile) {
  return OwningKey(surface, {std::string(std::forward<Client>(client)),
                             std::string(std::forward<Profile>(profile))});
}

// `name` with every byte outside [A-Za-z0-9._-] written as %XX. Safe in a log
// line, a header or a terminal, and different for different names.
std::string EscapeName(std::string_view name);

// `api|alice`, `api|<profile:mobile>` or `api|<anonymous>`, names escaped.
std::string ToString(const PartitionKey& key);
std::ostream& operator<<(std::ostream& out, const PartitionKey& key);

}  // namespace ration

#endif  // RATION_PARTITION_KEY_H_
