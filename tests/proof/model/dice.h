#ifndef RATION_TESTS_PROOF_MODEL_DICE_H_
#define RATION_TESTS_PROOF_MODEL_DICE_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <utility>
#include <vector>

namespace ration::proof {

// Choices read from bytes, so that a seed and a fuzzer drive the same code.
// Once the bytes run out, every choice is the lowest.
class Dice {
 public:
  explicit Dice(std::vector<std::uint8_t> bytes) : bytes_(std::move(bytes)) {}

  // The same on every platform.
  static Dice Seeded(std::uint64_t seed, std::size_t size) {
    std::mt19937_64 random(seed);
    std::vector<std::uint8_t> bytes(size);
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
    return Dice(std::move(bytes));
  }

  bool exhausted() const { return next_ == bytes_.size(); }

  // From `least` to `most`, both included and not negative.
  template <typename Integer>
  Integer Between(Integer least, Integer most) {
    const auto range = static_cast<std::uint64_t>(most - least);
    std::uint64_t drawn = 0;
    for (std::uint64_t left = range; left != 0 && !exhausted(); left >>= 8) {
      drawn = drawn << 8 | bytes_[next_++];
    }
    return least + static_cast<Integer>(drawn % (range + 1));
  }

  // Likewise, but with every number of digits, and each end, about as likely.
  std::int64_t AnySize(std::int64_t least, std::int64_t most) {
    const auto range = static_cast<std::uint64_t>(most - least);
    const int bits = Between(0, static_cast<int>(std::bit_width(range)) + 3);
    if (bits > 62 || range >> bits == 0) {
      return OneIn(4) ? Between(least, most) : Pick({least, most});
    }
    return least + Between<std::int64_t>(0, std::int64_t{1} << bits);
  }

  bool OneIn(int count) { return Between(1, count) == count; }

  template <typename T>
  T Pick(std::initializer_list<T> options) {
    return options.begin()[Between<std::size_t>(0, options.size() - 1)];
  }
  template <typename T>
  const T& Pick(const std::vector<T>& options) {
    return options[Between<std::size_t>(0, options.size() - 1)];
  }

 private:
  std::vector<std::uint8_t> bytes_;
  std::size_t next_ = 0;
};

}  // namespace ration::proof

#endif  // RATION_TESTS_PROOF_MODEL_DICE_H_
