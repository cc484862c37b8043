#include "core/store/index.h"

#include <array>
#include <new>
#include <span>
#include <utility>

namespace ration::internal {

bool Index::Insert(Arena& arena, const HashSeed& seed, std::uint64_t hash,
                   Ref partition) {
  if (size_ >= GroupsIn(shape_.load(kRelaxed)) * kPartitionsPerGroup) {
    Grow(arena, seed);
  }
  if (shape_.load(kRelaxed) == 0 || !Place(arena, hash, partition)) {
    return false;
  }
  ++size_;
  return true;
}

void Index::Erase(const Arena& arena, std::uint64_t hash, Ref partition) {
  --size_;
  IndexGroup* before = nullptr;
  for (IndexGroup* group = &Home(shape_.load(kRelaxed), hash);;) {
    const IndexGroup::Tags tags = group->tags();
    for (std::uint32_t places = tags.Matching(TagOf(hash)); places != 0;
         places &= places - 1) {
      const int place = std::countr_zero(places);
      if (group->ref(place) != partition) continue;
      group->Vacate(place);
      if (before != nullptr && std::has_single_bit(tags.occupied())) {
        const Ref emptied = before->tags().next();
        before->Link(tags.next());
        Recycle(*group, emptied);
      }
      return;
    }
    before = std::exchange(group, arena.At<IndexGroup>(tags.next()));
  }
}

bool Index::Place(Arena& arena, std::uint64_t hash, Ref partition) {
  IndexGroup* group = &Home(shape_.load(kRelaxed), hash);
  IndexGroup::Tags tags = group->tags();
  while (tags.vacant() == 0) {
    Ref next = tags.next();
    if (next == kNoRef) {
      if (spare_groups_ != kNoRef) {
        next = spare_groups_;
        spare_groups_ = arena.At<IndexGroup>(next)->tags().next();
        arena.At<IndexGroup>(next)->Clear();
      } else {
        next = arena.Allocate(sizeof(IndexGroup));
        if (next == kNoRef) return false;
        new (arena.At<void>(next)) IndexGroup;
      }
      group->Link(next);
    }
    group = arena.At<IndexGroup>(next);
    tags = group->tags();
  }
  group->Set(std::countr_zero(tags.vacant()), TagOf(hash), partition);
  return true;
}

// Adds one group and deals its elder sibling's partitions out again. If memory
// runs out the index just stays fuller.
void Index::Grow(Arena& arena, const HashSeed& seed) {
  const std::uint32_t added = GroupsIn(shape_.load(kRelaxed));
  if (added % kGroupsPerSegment == 0) {
    if (!segments_.Reserve()) return;
    const Ref segment = arena.Allocate(kGroupsPerSegment * sizeof(IndexGroup));
    if (segment == kNoRef) return;
    segments_.Append(arena.At<IndexGroup>(segment));
  }
  new (&At(added)) IndexGroup;
  const std::uint32_t mask = std::bit_ceil(added + 1) - 1;
  shape_.store(std::uint64_t{added + 1} << 32 | mask, kRelease);
  if (added == 0) return;

  // Each linked group is recycled before its partitions are placed, so Place
  // always finds a spare and cannot fail.
  IndexGroup* group = &At(added & (mask >> 1));
  for (Ref linked = kNoRef;;) {
    const IndexGroup::Tags tags = group->tags();
    std::array<Ref, IndexGroup::kPlaces> refs;
    std::size_t count = 0;
    for (std::uint32_t places = tags.occupied(); places != 0;
         places &= places - 1) {
      refs[count] = group->ref(std::countr_zero(places));
      __builtin_prefetch(arena.At<Partition>(refs[count++]));
    }
    group->Clear();
    if (linked != kNoRef) Recycle(*group, linked);
    for (const Ref ref : std::span(refs.data(), count)) {
      Place(arena, HashName(seed, *arena.At<Partition>(ref)), ref);
    }
    linked = tags.next();
    if (linked == kNoRef) return;
    group = arena.At<IndexGroup>(linked);
  }
}

void Index::Recycle(IndexGroup& group, Ref ref) {
  group.Link(std::exchange(spare_groups_, ref));
}

}  // namespace ration::internal
