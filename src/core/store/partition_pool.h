#ifndef RATION_CORE_STORE_PARTITION_POOL_H_
#define RATION_CORE_STORE_PARTITION_POOL_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "core/base/sync.h"
#include "core/store/arena.h"
#include "core/store/partition.h"

namespace ration::internal {

// One shard's partitions, free and taken, in blocks of one size each. Callers
// must exclude each other, except where noted.
class PartitionPool {
 public:
  // Sizes for names of up to 16, 48, 80, 144, 272, 528 and 1,040 bytes. A freed
  // partition keeps its size, so having few bounds what can lie unused.
  static constexpr std::size_t kSizeClasses = 7;
  static constexpr std::size_t kBlockBytes = Arena::kLargestAllocation;

  static constexpr std::size_t SizeClassFor(std::size_t name_size) {
    return name_size <= 16 ? 0 : 1 + std::bit_width((name_size - 17) / 32);
  }
  static constexpr std::size_t PartitionBytes(std::size_t size_class) {
    return sizeof(Partition) +
           (size_class == 0 ? 0 : std::size_t{16} << size_class);
  }
  static constexpr std::size_t PartitionsPerBlock(std::size_t size_class) {
    return (kBlockBytes - kCacheLine) / PartitionBytes(size_class);
  }

  // A free partition with room for the name. kNoRef if memory ran out.
  Ref Take(Arena& arena, std::size_t name_size);

  // The first of the free partitions of a size, each of which has the next as
  // its payload.
  Ref& free_list(std::size_t name_size) {
    return free_[SizeClassFor(name_size)];
  }

  // How many partitions, free ones included, Next goes round.
  std::size_t size() const { return size_; }

  // Each partition in turn, round and round. The pool is not empty.
  Ref Next(const Arena& arena) {
    if (cursor_ == cursor_end_) EnterNextBlock(arena);
    const Ref ref = cursor_;
    cursor_ += cursor_stride_;
    return ref;
  }

  // Blocks only ever join at the front and never lose a partition, so a visit
  // from here needs no lock and meets every partition taken before this call.
  Ref newest_block() const { return newest_block_; }
  static void Visit(const Arena& arena, Ref block,
                    absl::FunctionRef<void(Partition&)> visit);

 private:
  struct alignas(kCacheLine) Block {
    Ref older;
    std::uint32_t stride;  // Between partitions, as a difference of Refs.
    // Past the last partition. The release store publishes its construction.
    Atomic<Ref> end;
  };

  static Ref FirstIn(Ref block) { return block + sizeof(Block) / Arena::kUnit; }

  void EnterNextBlock(const Arena& arena);

  std::array<Ref, kSizeClasses> free_{};
  std::array<Ref, kSizeClasses> filling_{};  // The newest block of each size.
  Ref newest_block_ = kNoRef;
  std::size_t size_ = 0;

  Ref next_block_ = kNoRef;
  Ref cursor_ = kNoRef;
  Ref cursor_end_ = kNoRef;
  std::uint32_t cursor_stride_ = 0;
};

static_assert(PartitionPool::SizeClassFor(kMaxNameBytes) ==
              PartitionPool::kSizeClasses - 1);

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_PARTITION_POOL_H_
