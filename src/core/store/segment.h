#ifndef RATION_CORE_STORE_SEGMENT_H_
#define RATION_CORE_STORE_SEGMENT_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/base/sync.h"
#include "core/store/hashed_key.h"
#include "core/store/partition.h"
#include "core/store/tag_group.h"

namespace ration::internal {

// A partition that held a key when `control` was read, unless it has changed
// since or was locked.
struct Sighting {
  Partition* partition = nullptr;
  Control control;
};

// A small open-addressed table of a fixed size, followed in memory by its
// partitions. The tags of a million identities fit in cache, so a lookup misses
// it once, for the partition itself.
//
// Writers must exclude each other. A reader takes no lock, and may then miss a
// key that is being added or moved.
class alignas(kCacheLine) Segment {
 public:
  static constexpr std::size_t kMostGroups = 15;
  static constexpr std::size_t kMostSlots = kMostGroups * TagGroup::kSlots;

  static constexpr std::size_t Bytes(std::size_t groups) {
    return sizeof(Segment) + groups * TagGroup::kSlots * sizeof(Partition);
  }

  // With no slots. Every lookup misses.
  Segment() = default;
  // In `Bytes(groups)` of memory.
  static Segment* Construct(void* memory, std::size_t groups, int depth);

  // The caller knows `groups`, and need not wait for it to be read from here.
  [[gnu::always_inline]] Sighting Find(const HashedKey& key,
                                       std::size_t groups) {
    const std::size_t home = HomeOf(key.hash(), groups);
    std::size_t group = home;
    do {
      for (std::uint32_t slots = tags_[group].Matching(TagOf(key.hash()));
           slots != 0; slots &= slots - 1) {
        Sighting seen = {&At(SlotOf(group, slots)), {}};
        if (seen.partition->Holds(key, seen.control)) [[likely]] {
          return seen;
        }
      }
      if (passed_by_[group].load(kAcquire) == 0) break;
      if (++group == groups) group = 0;
    } while (group != home);
    return {};
  }

  // Find without its loops: it tries the likeliest slot alone, and nearly
  // always that is the one.
  [[gnu::always_inline]] Sighting Guess(const HashedKey& key,
                                        std::size_t groups) {
    const std::size_t home = HomeOf(key.hash(), groups);
    const std::uint32_t slots = tags_[home].Matching(TagOf(key.hash()));
    if (slots == 0) [[unlikely]] {
      return {};
    }
    Sighting seen = {&At(SlotOf(home, slots)), {}};
    if (seen.partition == nullptr) __builtin_unreachable();
    return seen.partition->Holds(key, seen.control) ? seen : Sighting{};
  }

  Partition& At(std::size_t slot) {
    return reinterpret_cast<Partition*>(this + 1)[slot];
  }

  // Tags a free slot, of which there is one, for `hash`.
  std::size_t Claim(std::uint64_t hash);
  // Undoes that, for a slot whose partition is free again.
  void Release(std::size_t slot, std::uint64_t hash);
  bool IsHome(std::size_t slot, std::uint64_t hash) const {
    return slot / TagGroup::kSlots == HomeOf(hash, groups_);
  }

  // Calls `visit(slot)` for each slot taken. It may release that slot.
  template <typename Visit>
  void ForEachSlot(Visit visit) {
    for (std::size_t group = 0; group < groups_; ++group) {
      for (std::uint32_t slots = tags_[group].taken(); slots != 0;
           slots &= slots - 1) {
        visit(SlotOf(group, slots));
      }
    }
  }

  // Each slot taken in turn, round and round. The segment is not empty.
  std::size_t NextSlot();

  std::size_t size() const { return size_; }

  // How many low bits of the hash its keys have in common.
  int depth = 0;
  Segment* newer = nullptr;

 private:
  // The lowest bits of the hash choose the segment, and the highest the shard.
  static std::size_t HomeOf(std::uint64_t hash, std::size_t groups) {
    return static_cast<std::uint32_t>(hash) * groups >> 32;
  }
  static std::uint8_t TagOf(std::uint64_t hash) {
    return std::max(static_cast<std::uint8_t>(hash >> 32), std::uint8_t{1});
  }
  static std::size_t SlotOf(std::size_t group, std::uint32_t slots) {
    return group * TagGroup::kSlots +
           static_cast<std::uint32_t>(std::countr_zero(slots));
  }

  void CountPassing(std::size_t group, int change);

  std::uint8_t groups_ = 0;
  std::uint8_t size_ = 0;
  std::uint8_t cursor_ = 0;
  // For each group, how many keys found it full and lie further on.
  std::array<Atomic<std::uint8_t>, kMostGroups> passed_by_{};
  alignas(kCacheLine) std::array<TagGroup, kMostGroups> tags_;
};

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_SEGMENT_H_
