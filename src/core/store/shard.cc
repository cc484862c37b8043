#include "core/store/shard.h"

#include <array>
#include <bit>
#include <utility>

namespace ration::internal {
namespace {

void Move(Segment& from, std::size_t slot, std::uint64_t hash, Segment& to) {
  LockedPartition locked;
  locked.Lock(from.At(slot));
  locked.MoveTo(to.At(to.Claim(hash)));
  from.Release(slot, hash);
}

}  // namespace

bool Shard::Add(const HashedKey& key, Extension* extension,
                LockedPartition& locked) {
  if (oldest_ == nullptr) {
    Segment* first = NewSegment(0);
    if (first == nullptr) return false;
    directory_.Point(0, *first);
  }
  while (HomeOf(key).size() >= SegmentLimit(groups_)) {
    if (!Split(key.hash())) return false;
  }

  Partition::NameWords name = {key.head(), key.tail()};
  if (key.is_long()) {
    Word* words = long_names_.Store(resources_->arena, key);
    if (words == nullptr) return false;
    name = {std::bit_cast<std::uint64_t>(words), key.hash()};
  }
  Segment& home = HomeOf(key);
  locked.Occupy(home.At(home.Claim(key.hash())), key.shape(), name, extension);
  size_.store(size() + 1, kRelaxed);
  return true;
}

Segment& Shard::NextSegment() {
  if (next_to_sweep_ == nullptr) next_to_sweep_ = &directory_.For(0);
  return *std::exchange(next_to_sweep_, next_to_sweep_->newer);
}

Segment* Shard::NewSegment(int depth) {
  static_assert(Segment::Bytes(Segment::kMostGroups) <=
                Arena::kLargestAllocation);
  void* memory = resources_->arena.Allocate(Segment::Bytes(groups_));
  if (memory == nullptr) return nullptr;
  Segment* segment = Segment::Construct(memory, groups_, depth);
  (newest_ == nullptr ? oldest_ : newest_->newer) = segment;
  return newest_ = segment;
}

bool Shard::Split(std::uint64_t hash) {
  Segment& old = directory_.For(hash);
  const std::uint64_t bit = std::uint64_t{1} << old.depth;
  if (!directory_.Deepen(old.depth + 1)) return false;
  Segment* added = NewSegment(old.depth + 1);
  if (added == nullptr) return false;
  ++old.depth;

  // Hashing all first lets the cache misses overlap.
  std::array<std::uint64_t, Segment::kMostSlots> hashes;
  old.ForEachSlot([&](std::size_t slot) {
    hashes[slot] = old.At(slot).Hash(resources_->seed);
  });
  std::array<std::size_t, Segment::kMostSlots> strays;
  std::size_t stray_count = 0;
  old.ForEachSlot([&](std::size_t slot) {
    if ((hashes[slot] & bit) != 0) {
      Move(old, slot, hashes[slot], *added);
    } else if (!old.IsHome(slot, hashes[slot])) {
      strays[stray_count++] = slot;
    }
  });
  directory_.Point(hash | bit, *added);
  // Those that had found their own group full can now go there.
  for (std::size_t i = 0; i < stray_count; ++i) {
    Move(old, strays[i], hashes[strays[i]], old);
  }
  return true;
}

void Shard::Forget(Segment& segment, std::size_t slot,
                   LockedPartition& locked) {
  const Partition& partition = segment.At(slot);
  const std::uint64_t hash = partition.Hash(resources_->seed);
  Word* const long_name = partition.long_name();
  const std::size_t name_size = SizeOf(partition.shape());
  locked.Free(resources_->extensions);
  // Only now, so that a reader of the name finds the partition changed.
  if (long_name != nullptr) long_names_.Recycle(long_name, name_size);
  segment.Release(slot, hash);
  size_.store(size() - 1, kRelaxed);
}

}  // namespace ration::internal
