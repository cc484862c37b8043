#include "core/store/partition_pool.h"

#include <new>
#include <utility>

namespace ration::internal {

Ref PartitionPool::Take(Arena& arena, std::size_t name_size) {
  const std::size_t size_class = SizeClassFor(name_size);
  if (Ref& first = free_[size_class]; first != kNoRef) {
    return std::exchange(
        first, static_cast<Ref>(arena.At<Partition>(first)->payload()));
  }

  const std::size_t bytes = PartitionBytes(size_class);
  const auto stride = static_cast<std::uint32_t>(bytes / Arena::kUnit);
  Ref& filling = filling_[size_class];
  if (filling == kNoRef ||
      arena.At<Block>(filling)->end.load(kRelaxed) ==
          FirstIn(filling) + PartitionsPerBlock(size_class) * stride) {
    const Ref block = arena.Allocate(kBlockBytes);
    if (block == kNoRef) return kNoRef;
    new (arena.At<void>(block)) Block{newest_block_, stride, {FirstIn(block)}};
    newest_block_ = filling = block;
  }

  Block& block = *arena.At<Block>(filling);
  const Ref ref = block.end.load(kRelaxed);
  Partition::Construct(arena.At<void>(ref), bytes);
  block.end.store(ref + stride, kRelease);
  ++size_;
  return ref;
}

void PartitionPool::EnterNextBlock(const Arena& arena) {
  const Ref ref = next_block_ == kNoRef ? newest_block_ : next_block_;
  const Block& block = *arena.At<Block>(ref);
  next_block_ = block.older;
  cursor_ = FirstIn(ref);
  cursor_end_ = block.end.load(kRelaxed);
  cursor_stride_ = block.stride;
}

void PartitionPool::Visit(const Arena& arena, Ref block,
                          absl::FunctionRef<void(Partition&)> visit) {
  while (block != kNoRef) {
    const Block& header = *arena.At<Block>(block);
    const Ref end = header.end.load(kAcquire);
    for (Ref ref = FirstIn(block); ref != end; ref += header.stride) {
      visit(*arena.At<Partition>(ref));
    }
    block = header.older;
  }
}

}  // namespace ration::internal
