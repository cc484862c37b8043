#ifndef RATION_CORE_STORE_SHARD_H_
#define RATION_CORE_STORE_SHARD_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/base/small_table.h"
#include "core/base/sync.h"
#include "core/store/arena.h"
#include "core/store/extension.h"
#include "core/store/hashed_key.h"
#include "core/store/locked_partition.h"
#include "core/store/name_pool.h"
#include "core/store/segment.h"
#include "core/store/segment_directory.h"

namespace ration::internal {

// What the shards of one store have in common.
struct StoreResources {
  const HashSeed seed = ProcessHashSeed();
  Arena arena;
  ExtensionPool extensions{arena};
};

// A hash table that grows one segment at a time, so that no call moves more
// than a segment's worth of identities, whatever its size.
//
// Find and the statistics need no lock. Everything else needs the shard locked
// and no partition locked; under that lock Find cannot miss.
class alignas(2 * kCacheLine) Shard {
 public:
  // The most identities in a segment of `groups`; one more splits it.
  static constexpr std::size_t SegmentLimit(std::size_t groups) {
    return kSmallTable ? 3 : groups * TagGroup::kSlots * 31 / 32;
  }

  // Call this first.
  void Configure(StoreResources& resources, std::size_t groups_per_segment) {
    resources_ = &resources;
    groups_ = groups_per_segment;
  }

  void lock() {
    mutex_.lock();
    NextEpoch();
  }
  bool try_lock() {
    if (!mutex_.try_lock()) return false;
    NextEpoch();
    return true;
  }
  void unlock() {
    NextEpoch();
    mutex_.unlock();
  }

  // Odd while the shard is locked. If it is even before a Find and the same
  // after, that Find did not miss: every store a writer makes is a release, so
  // a reader that saw one of them also sees the odd epoch before it.
  std::uint64_t epoch() const { return epoch_.load(kAcquire); }

  [[gnu::always_inline]] Sighting Find(const HashedKey& key) const {
    return directory_.For(key.hash()).Find(key, groups_);
  }

  [[gnu::always_inline]] Sighting Guess(const HashedKey& key) const {
    return directory_.For(key.hash()).Guess(key, groups_);
  }

  // Adds and locks a partition for `key`, which has none. `extension` is locked
  // or null, and stays the caller's if memory runs out and this fails.
  bool Add(const HashedKey& key, Extension* extension, LockedPartition& locked);

  // The segment that `key` belongs in, and whether it will split before long.
  Segment& HomeOf(const HashedKey& key) { return directory_.For(key.hash()); }
  bool IsCrowded(const Segment& segment) const {
    return segment.size() >= SegmentLimit(groups_) * 7 / 8;
  }

  // Each segment in turn, round and round.
  Segment& NextSegment();
  // Null if there is none. Segments join at the end and never leave, and an
  // identity moves only within its segment or to a new one.
  Segment* oldest_segment() const { return oldest_; }

  // Offers up to `budget` identities of `segment`, going on from where its last
  // sweep stopped, to `weigh(Partition&, forget)`. That may lock the partition
  // and call `forget(LockedPartition&)`. Returns how many it offered.
  template <typename Weigh>
  std::size_t Sweep(Segment& segment, std::size_t budget, Weigh weigh) {
    const std::size_t offered = std::min(budget, segment.size());
    for (std::size_t i = 0; i < offered; ++i) {
      const std::size_t slot = segment.NextSlot();
      weigh(segment.At(slot),
            [&](LockedPartition& locked) { Forget(segment, slot, locked); });
    }
    return offered;
  }

  std::size_t size() const { return size_.load(kRelaxed); }
  std::size_t directory_bytes() const { return directory_.bytes(); }

 private:
  void NextEpoch() { epoch_.store(epoch_.load(kRelaxed) + 1, kRelease); }

  // Null if memory ran out.
  Segment* NewSegment(int depth);
  // Moves about half of the segment of `hash` into a new one.
  bool Split(std::uint64_t hash);
  void Forget(Segment& segment, std::size_t slot, LockedPartition& locked);

  std::size_t groups_ = 0;
  SegmentDirectory directory_;

  Atomic<std::uint64_t> epoch_{0};
  Mutex mutex_;
  StoreResources* resources_ = nullptr;
  Atomic<std::size_t> size_{0};  // A statistic, written under `mutex_`.
  Segment* oldest_ = nullptr;
  Segment* newest_ = nullptr;
  Segment* next_to_sweep_ = nullptr;
  NamePool long_names_;
};

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_SHARD_H_
