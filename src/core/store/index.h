#ifndef RATION_CORE_STORE_INDEX_H_
#define RATION_CORE_STORE_INDEX_H_

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/base/directory.h"
#include "core/base/sync.h"
#include "core/store/arena.h"
#include "core/store/hashed_key.h"
#include "core/store/index_group.h"
#include "core/store/partition.h"

namespace ration::internal {

// A partition that held a key when `control` was read, unless it has changed
// since or was locked.
struct Sighting {
  Partition* partition = nullptr;
  Control control;
};

// One shard's hash table of partitions. It grows by linear hashing: one group
// is split at a time, so its load is even and no insert moves much.
//
// Writers must exclude each other. A reader takes no lock, and may then miss a
// key that is being moved, but never leaves the arena: segments are published
// before the `shape_` that reaches them, and partitions before their Refs.
class Index {
 public:
  // Few enough that a group's twelve places rarely run out.
  static constexpr std::size_t kPartitionsPerGroup = 5;
  static constexpr std::uint32_t kGroupsPerSegment =
      Arena::kLargestAllocation / sizeof(IndexGroup);

  [[gnu::always_inline]] Sighting Find(const Arena& arena,
                                       const HashedKey& key) const {
    const std::uint64_t shape = shape_.load(kAcquire);
    if (shape == 0) return {};
    const IndexGroup* group = &Home(shape, key.hash());
    while (true) {
      const IndexGroup::Tags tags = group->tags();
      for (std::uint32_t places = tags.Matching(TagOf(key.hash())); places != 0;
           places &= places - 1) {
        auto* partition =
            arena.At<Partition>(group->ref(std::countr_zero(places)));
        const Control control = partition->control();
        if (control.shape() == key.shape() && partition->HasName(key))
            [[likely]] {
          return {partition, control};
        }
      }
      if (tags.next() == kNoRef) return {};
      group = arena.At<IndexGroup>(tags.next());
    }
  }

  // False if memory ran out.
  [[nodiscard]] bool Insert(Arena& arena, const HashSeed& seed,
                            std::uint64_t hash, Ref partition);
  // `partition` is present.
  void Erase(const Arena& arena, std::uint64_t hash, Ref partition);

  std::size_t directory_bytes() const { return segments_.bytes(); }

 private:
  // From bits that choose neither the shard nor the group. 0 marks no entry.
  static std::uint8_t TagOf(std::uint64_t hash) {
    return std::max(static_cast<std::uint8_t>(hash >> 48), std::uint8_t{1});
  }

  // A shape is the number of groups, above a mask that covers their positions.
  static std::uint32_t GroupsIn(std::uint64_t shape) {
    return static_cast<std::uint32_t>(shape >> 32);
  }

  IndexGroup& Home(std::uint64_t shape, std::uint64_t hash) const {
    const auto mask = static_cast<std::uint32_t>(shape);
    const std::uint32_t position = static_cast<std::uint32_t>(hash) & mask;
    // A group not yet split still holds its future sibling's keys. Which is
    // which is random, so this must not become a branch.
    const std::uint32_t unsplit = position >= GroupsIn(shape) ? 1 : 0;
    return At(position & (mask >> unsplit));
  }

  IndexGroup& At(std::uint32_t position) const {
    return segments_[position / kGroupsPerSegment]
                    [position % kGroupsPerSegment];
  }

  bool Place(Arena& arena, std::uint64_t hash, Ref partition);
  void Grow(Arena& arena, const HashSeed& seed);
  void Recycle(IndexGroup& group, Ref ref);

  Atomic<std::uint64_t> shape_{0};
  Directory<IndexGroup> segments_;

  // For writers alone, so kept off the line that every lookup reads.
  alignas(kCacheLine) std::size_t size_ = 0;
  Ref spare_groups_ = kNoRef;
};

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_INDEX_H_
