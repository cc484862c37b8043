#include "core/store/partition.h"

#include <cstring>
#include <memory>
#include <new>

namespace ration::internal {

Partition* Partition::Construct(void* memory, std::size_t bytes) {
  auto* partition = new (memory) Partition;
  std::uninitialized_value_construct_n(
      reinterpret_cast<Word*>(partition + 1),
      (bytes - sizeof(Partition)) / sizeof(Word));
  return partition;
}

Control Partition::Occupy(const HashedKey& key) {
  head_.store(key.head(), kRelease);
  tail_.store(key.tail(), kRelease);
  for (std::size_t i = 0; i < key.middle_words(); ++i) {
    reinterpret_cast<Word*>(this + 1)[i].store(key.middle(i), kRelease);
  }
  return Occupy(key.shape());
}

Control Partition::Occupy(NameShape shape) {
  const Control occupied = control().With(
      Control::kOneVersion - 1, std::uint64_t{shape} << Control::kShapeShift);
  control_.store(occupied.bits() | Control::kLocked, kRelease);
  return occupied;
}

// The reverse of HashedKey's constructor.
std::string_view Partition::Name(NameBuffer& buffer) const {
  const std::size_t size = SizeOf(shape());
  const auto put = [&](std::size_t offset, auto word) {
    std::memcpy(&buffer[offset], &word, sizeof word);
  };
  if (size >= 8) {
    put(0, head());
    for (std::size_t i = 0; i < MiddleWords(size); ++i) {
      put(8 + 8 * i, middle(i));
    }
    put(size - 8, tail());
  } else if (size >= 4) {
    put(0, static_cast<std::uint32_t>(head()));
    put(size - 4, static_cast<std::uint32_t>(tail()));
  } else {
    put(0, static_cast<std::uint8_t>(head()));
    put(size / 2, static_cast<std::uint8_t>(head() >> 8));
    put(size - 1, static_cast<std::uint8_t>(tail()));
  }
  return {buffer.data(), size};
}

}  // namespace ration::internal
