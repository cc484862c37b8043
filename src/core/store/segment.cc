#include "core/store/segment.h"

#include <memory>
#include <new>

namespace ration::internal {

Segment* Segment::Construct(void* memory, std::size_t groups, int depth) {
  auto* segment = new (memory) Segment;
  segment->groups_ = static_cast<std::uint8_t>(groups);
  segment->depth = depth;
  std::uninitialized_default_construct_n(&segment->At(0),
                                         groups * TagGroup::kSlots);
  return segment;
}

std::size_t Segment::Claim(std::uint64_t hash) {
  std::size_t group = HomeOf(hash, groups_);
  while (tags_[group].free() == 0) {
    CountPassing(group, 1);
    if (++group == groups_) group = 0;
  }
  const std::size_t slot = SlotOf(group, tags_[group].free());
  tags_[group].Set(slot % TagGroup::kSlots, TagOf(hash));
  ++size_;
  return slot;
}

void Segment::Release(std::size_t slot, std::uint64_t hash) {
  std::size_t group = HomeOf(hash, groups_);
  while (group != slot / TagGroup::kSlots) {
    CountPassing(group, -1);
    if (++group == groups_) group = 0;
  }
  tags_[group].Set(slot % TagGroup::kSlots, 0);
  --size_;
}

std::size_t Segment::NextSlot() {
  std::size_t group = cursor_ / TagGroup::kSlots;
  // Leaves out the slots before the cursor, on the first look only.
  for (std::uint32_t ahead = ~0U << cursor_ % TagGroup::kSlots;;
       ahead = ~0U, ++group) {
    if (group == groups_) group = 0;
    if (const std::uint32_t slots = tags_[group].taken() & ahead) {
      const std::size_t slot = SlotOf(group, slots);
      cursor_ = static_cast<std::uint8_t>(slot + 1);
      return slot;
    }
  }
}

void Segment::CountPassing(std::size_t group, int change) {
  passed_by_[group].store(
      static_cast<std::uint8_t>(passed_by_[group].load(kRelaxed) + change),
      kRelease);
}

}  // namespace ration::internal
