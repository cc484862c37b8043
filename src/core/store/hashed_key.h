#ifndef RATION_CORE_STORE_HASHED_KEY_H_
#define RATION_CORE_STORE_HASHED_KEY_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "ration/partition_key.h"

namespace ration::internal {

// Secret, so that people who choose their own names cannot make them collide.
// absl::Hash does not serve: its multipliers are public constants.
using HashSeed = std::array<std::uint64_t, 5>;

// Drawn once from the system's entropy.
const HashSeed& ProcessHashSeed();

// Names are handled as 8-byte words: the first eight bytes, the last eight, and
// the words between. With the size, these determine the name.
inline constexpr std::size_t kShortName = 16;
constexpr std::size_t MiddleWords(std::size_t name_size) {
  return name_size <= kShortName ? 0 : (name_size - 9) / 8;
}

// The kind and size of a name in one number, which is never 0.
using NameShape = std::uint32_t;

constexpr NameShape ShapeOf(PartitionKind kind, std::size_t size) {
  return static_cast<NameShape>(size << 1) | static_cast<NameShape>(kind);
}
constexpr std::size_t SizeOf(NameShape shape) { return shape >> 1; }
constexpr PartitionKind KindOf(NameShape shape) {
  return static_cast<PartitionKind>(shape & 1);
}

// `Name` has shape(), head(), tail(), middle_words() and middle(i).
template <typename Name>
[[gnu::always_inline]] inline std::uint64_t HashName(const HashSeed& seed,
                                                     const Name& name) {
  const auto mix = [](std::uint64_t a, std::uint64_t b) {
    __extension__ const auto product = static_cast<unsigned __int128>(a) * b;
    return static_cast<std::uint64_t>(product) ^
           static_cast<std::uint64_t>(product >> 64);
  };
  std::uint64_t hash = mix(name.head() ^ seed[0], name.tail() ^ seed[1]);
  const std::size_t words = name.middle_words();
  for (std::size_t i = 0; i < words; i += 2) {
    const std::uint64_t second = i + 1 < words ? name.middle(i + 1) : 0;
    hash = mix(name.middle(i) ^ seed[2], second ^ hash);
  }
  return mix(hash ^ seed[3], name.shape() ^ seed[4]);
}

// A client's or profile's key, ready for the store. It can be made only from a
// PartitionKey, whose name it borrows; that name is 1 to kMaxNameBytes long.
class HashedKey {
 public:
  [[gnu::always_inline]] HashedKey(const PartitionKey& key,
                                   const HashSeed& seed)
      : data_(key.name().data()),
        shape_(ShapeOf(key.kind(), key.name().size())),
        middle_words_(MiddleWords(key.name().size())) {
    const std::size_t size = key.name().size();
    if (size >= 8) {
      head_ = Load<std::uint64_t>(0);
      tail_ = Load<std::uint64_t>(size - 8);
    } else if (size >= 4) {
      head_ = Load<std::uint32_t>(0);
      tail_ = Load<std::uint32_t>(size - 4);
    } else {
      head_ = Load<std::uint8_t>(0) | Load<std::uint8_t>(size / 2) << 8;
      tail_ = Load<std::uint8_t>(size - 1);
    }
    hash_ = HashName(seed, *this);
  }

  std::uint64_t hash() const { return hash_; }
  NameShape shape() const { return shape_; }
  std::uint64_t head() const { return head_; }
  std::uint64_t tail() const { return tail_; }
  std::size_t middle_words() const { return middle_words_; }
  std::uint64_t middle(std::size_t i) const {
    return Load<std::uint64_t>(8 + 8 * i);
  }

 private:
  template <typename Word>
  std::uint64_t Load(std::size_t offset) const {
    Word word;
    std::memcpy(&word, data_ + offset, sizeof word);
    return word;
  }

  const char* data_;
  NameShape shape_;
  std::size_t middle_words_;
  std::uint64_t head_;
  std::uint64_t tail_;
  std::uint64_t hash_;
};

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_HASHED_KEY_H_
