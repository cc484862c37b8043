#include "ration/partition_key.h"

#include <ostream>

#include "absl/strings/ascii.h"

namespace ration {

std::string_view ToString(PartitionKind kind) {
  switch (kind) {
    case PartitionKind::kClient:
      return "client";
    case PartitionKind::kProfile:
      return "profile";
    case PartitionKind::kAnonymous:
      break;
  }
  return "anonymous";
}

std::string EscapeName(std::string_view name) {
  constexpr std::string_view kHex = "0123456789ABCDEF";
  std::string escaped;
  escaped.reserve(name.size());
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    if (absl::ascii_isalnum(byte) || c == '.' || c == '_' || c == '-') {
      escaped += c;
    } else {
      escaped += {'%', kHex[byte >> 4], kHex[byte & 15]};
    }
  }
  return escaped;
}

std::string ToString(const PartitionKey& key) {
  std::string text = EscapeName(key.surface().name()) + '|';
  switch (key.kind()) {
    case PartitionKind::kClient:
      return text.append(EscapeName(key.name()));
    case PartitionKind::kProfile:
      return text.append("<profile:").append(EscapeName(key.name())) + '>';
    case PartitionKind::kAnonymous:
      break;
  }
  return text.append(kAnonymousIdentity);
}

std::ostream& operator<<(std::ostream& out, const PartitionKey& key) {
  return out << ToString(key);
}

}  // namespace ration
