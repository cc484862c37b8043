#include "core/store/partition.h"

#include <algorithm>
#include <cstring>

namespace ration::internal {

// The reverse of how HashedKey reads a name.
std::string_view Partition::Name(NameBuffer& buffer) const {
  const std::size_t size = SizeOf(shape());
  const auto put = [&](std::size_t offset, auto word) {
    std::memcpy(&buffer[offset], &word, sizeof word);
  };
  const auto [head, tail] = name_words();
  if (const Word* name = long_name()) {
    for (std::size_t i = 0; i < WordsIn(size); ++i) {
      put(std::min(8 * i, size - 8), name[i].load(kAcquire));
    }
  } else if (size >= 8) {
    put(0, head);
    put(size - 8, tail);
  } else if (size >= 4) {
    put(0, static_cast<std::uint32_t>(head));
    put(size - 4, static_cast<std::uint32_t>(tail));
  } else {
    put(0, static_cast<std::uint8_t>(head));
    put(size / 2, static_cast<std::uint8_t>(head >> 8));
    put(size - 1, static_cast<std::uint8_t>(tail));
  }
  return {buffer.data(), size};
}

}  // namespace ration::internal
