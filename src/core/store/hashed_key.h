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
using HashSeed = std::array<std::uint64_t, 4>;

// Drawn once from the system's entropy.
const HashSeed& ProcessHashSeed();

// A name up to this long is determined by its size and two words.
inline constexpr std::size_t kShortName = 16;

// The kind and size of a name in one number, which is never 0.
using NameShape = std::uint32_t;

constexpr NameShape ShapeOf(PartitionKind kind, std::size_t size) {
  return static_cast<NameShape>(size << 1) | static_cast<NameShape>(kind);
}
constexpr std::size_t SizeOf(NameShape shape) { return shape >> 1; }
constexpr PartitionKind KindOf(NameShape shape) {
  return static_cast<PartitionKind>(shape & 1);
}

// A longer name is read as 8-byte words, of which the last may overlap.
constexpr std::size_t WordsIn(std::size_t size) { return (size + 7) / 8; }

constexpr std::uint64_t Mix(std::uint64_t a, std::uint64_t b) {
  __extension__ const auto product = static_cast<unsigned __int128>(a) * b;
  return static_cast<std::uint64_t>(product) ^
         static_cast<std::uint64_t>(product >> 64);
}

constexpr std::uint64_t HashWords(const HashSeed& seed, NameShape shape,
                                  std::uint64_t head, std::uint64_t tail) {
  return Mix(Mix(head ^ seed[0], tail ^ seed[1]) ^ seed[2], shape ^ seed[3]);
}

// A client's or profile's key, ready for the store. It can be made only from a
// PartitionKey, whose name it borrows; that name is 1 to kMaxNameBytes long.
class HashedKey {
 public:
  [[gnu::always_inline]] HashedKey(const PartitionKey& key,
                                   const HashSeed& seed)
      : data_(key.name().data()),
        size_(key.name().size()),
        shape_(ShapeOf(key.kind(), size_)) {
    if (is_long()) {
      // Two chains, so that their multiplications overlap.
      std::uint64_t first = seed[2];
      std::uint64_t second = seed[3];
      const auto absorb = [&](std::size_t at_first, std::size_t at_second) {
        first = Mix(Load<std::uint64_t>(at_first) ^ seed[0],
                    Load<std::uint64_t>(at_first + 8) ^ first);
        second = Mix(Load<std::uint64_t>(at_second) ^ seed[1],
                     Load<std::uint64_t>(at_second + 8) ^ second);
      };
      for (std::size_t i = 0; i + 32 < size_; i += 32) absorb(i, i + 16);
      absorb(size_ < 32 ? 0 : size_ - 32, size_ - 16);
      head_ = first;
      tail_ = second;
    } else if (size_ >= 8) [[likely]] {
      head_ = Load<std::uint64_t>(0);
      tail_ = Load<std::uint64_t>(size_ - 8);
    } else if (size_ >= 4) {
      head_ = Load<std::uint32_t>(0);
      tail_ = Load<std::uint32_t>(size_ - 4);
    } else {
      head_ = Load<std::uint8_t>(0) | Load<std::uint8_t>(size_ / 2) << 8;
      tail_ = Load<std::uint8_t>(size_ - 1);
    }
    hash_ = HashWords(seed, shape_, head_, tail_);
  }

  std::uint64_t hash() const { return hash_; }
  std::uint32_t fingerprint() const {
    return static_cast<std::uint32_t>(hash_);
  }
  NameShape shape() const { return shape_; }
  bool is_long() const { return size_ > kShortName; }

  // Of a short name.
  std::uint64_t head() const { return head_; }
  std::uint64_t tail() const { return tail_; }

  // Of a long name: words() - 1 whole words, then the last eight bytes.
  std::size_t words() const { return WordsIn(size_); }
  std::uint64_t word(std::size_t i) const { return Load<std::uint64_t>(8 * i); }
  std::uint64_t last_word() const { return Load<std::uint64_t>(size_ - 8); }

 private:
  template <typename Word>
  std::uint64_t Load(std::size_t offset) const {
    Word word;
    std::memcpy(&word, data_ + offset, sizeof word);
    return word;
  }

  const char* data_;
  std::size_t size_;
  NameShape shape_;
  std::uint64_t head_;
  std::uint64_t tail_;
  std::uint64_t hash_;
};

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_HASHED_KEY_H_
