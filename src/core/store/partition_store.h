#ifndef RATION_CORE_STORE_PARTITION_STORE_H_
#define RATION_CORE_STORE_PARTITION_STORE_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "core/store/hashed_key.h"
#include "core/store/locked_partition.h"
#include "core/store/shard.h"
#include "ration/partition_key.h"

namespace ration::internal {

// The partitions of one surface's clients and profiles. It knows nothing of
// limits. Thread-safe: finding takes no lock, while adding and forgetting lock
// one shard. A shard is locked before a partition, never after.
class PartitionStore {
 public:
  // The size of each shard's segments. They differ so that shards do not all
  // double at once, which keeps the memory for each identity level.
  static constexpr std::array<std::size_t, 16> kGroupsPerSegment = {
      8, 8, 9, 9, 10, 10, 10, 11, 11, 12, 12, 13, 13, 14, 15, 15};
  static constexpr std::size_t kShards =
      kSmallTable ? 1 : kGroupsPerSegment.size();

  PartitionStore();

  [[gnu::always_inline]] HashedKey Hash(const PartitionKey& key) const {
    return {key, resources_.seed};
  }

  // Positions count round and round.
  static std::size_t ShardOf(const HashedKey& key) { return key.hash() >> 60; }
  Shard& shard(std::size_t position) { return shards_[position % kShards]; }

  // May miss, unless the key's shard is locked.
  [[gnu::always_inline]] Sighting Find(const HashedKey& key) const {
    return shards_[ShardOf(key) % kShards].Find(key);
  }

  // Quicker, and misses a few keys in a hundred.
  [[gnu::always_inline]] Sighting Guess(const HashedKey& key) const {
    return shards_[ShardOf(key) % kShards].Guess(key);
  }

  // Locks the partition that Find sees, if it still holds `key` by then.
  [[gnu::always_inline]] bool FindAndLock(const HashedKey& key,
                                          LockedPartition& locked) const {
    auto [partition, seen] = Find(key);
    if (partition == nullptr) return false;
    if (locked.TryLock(*partition, seen)) [[likely]] {
      return true;
    }
    if (!locked.Lock(*partition)) return false;
    if (partition->Holds(key, seen)) return true;
    locked.Unlock();
    return false;
  }

  // Visits every identity added before this call and still held, with its shard
  // locked for one segment at a time. One that moves may be visited twice.
  void ForEach(absl::FunctionRef<void(Partition&)> visit);

  ExtensionPool& extensions() { return resources_.extensions; }

  std::size_t size() const;
  std::size_t bytes() const;

  // An upper bound on bytes(), where extensions take `extension_bytes` in all.
  static std::uint64_t MostBytes(std::uint64_t identities,
                                 std::size_t name_bytes,
                                 std::uint64_t extension_bytes);

 private:
  StoreResources resources_;
  std::array<Shard, kShards> shards_;
};

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_PARTITION_STORE_H_
