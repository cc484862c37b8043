#ifndef RATION_CORE_STORE_PARTITION_STORE_H_
#define RATION_CORE_STORE_PARTITION_STORE_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "core/base/sync.h"
#include "core/store/arena.h"
#include "core/store/extension.h"
#include "core/store/hashed_key.h"
#include "core/store/index.h"
#include "core/store/locked_partition.h"
#include "core/store/partition_pool.h"
#include "ration/partition_key.h"

namespace ration::internal {

// The partitions of one surface's clients and profiles. It knows nothing of
// limits. Thread-safe: finding takes no lock, while adding and forgetting lock
// one shard. A shard is locked before a partition, never after.
class PartitionStore {
  struct Shard;

 public:
  static constexpr std::size_t kShards = 16;

  // Exclusive use of one shard, in which a lookup cannot miss.
  class LockedShard {
   public:
    LockedShard(PartitionStore& store, std::size_t shard)
        : store_(store), shard_(store.shards_[shard]), lock_(shard_.mutex) {}
    LockedShard(PartitionStore& store, std::size_t shard, std::try_to_lock_t)
        : store_(store),
          shard_(store.shards_[shard]),
          lock_(shard_.mutex, std::try_to_lock) {}

    bool owns_lock() const { return lock_.owns_lock(); }

    // Locks the partition of `key`, if there is one.
    bool Find(const HashedKey& key, LockedPartition& locked);

    // Adds and locks a partition for `key`, which has none. It takes over
    // `extension`, which may be null, even when memory runs out and it fails.
    bool Add(const HashedKey& key, Extension* extension,
             LockedPartition& locked);

    // Offers up to `budget` partitions, going on from where the last sweep
    // stopped, to `weigh(Partition&, Control, forget)`, which may lock the
    // partition and call `forget(LockedPartition&)`. Returns how many it
    // offered.
    template <typename Weigh>
    std::size_t Sweep(std::size_t budget, Weigh weigh) {
      // Passing a free partition costs far less than weighing a taken one.
      std::size_t steps = std::min(shard_.pool.size(), budget * 8);
      std::size_t offered = 0;
      for (; steps > 0 && offered < budget; --steps) {
        const Ref ref = shard_.pool.Next(store_.arena_);
        Partition& partition = *store_.arena_.At<Partition>(ref);
        const Control control = partition.control();
        if (control.free()) continue;
        ++offered;
        weigh(partition, control,
              [&](LockedPartition& locked) { Forget(ref, locked); });
      }
      return offered;
    }

   private:
    void Forget(Ref ref, LockedPartition& locked);
    void Free(Ref ref, LockedPartition& locked);

    PartitionStore& store_;
    Shard& shard_;
    std::unique_lock<Mutex> lock_;
  };

  PartitionStore() = default;
  ~PartitionStore();

  [[gnu::always_inline]] HashedKey Hash(const PartitionKey& key) const {
    return {key, seed_};
  }
  static std::size_t ShardOf(const HashedKey& key) {
    return (key.hash() >> 56) % kShards;
  }

  // May miss while the shard changes; see LockedShard::Find.
  [[gnu::always_inline]] Sighting Find(const HashedKey& key) const {
    return shards_[ShardOf(key)].index.Find(arena_, key);
  }

  // Locks the partition that Find sees, if it still holds `key` by then.
  [[gnu::always_inline]] bool FindAndLock(const HashedKey& key,
                                          LockedPartition& locked) const {
    const Sighting seen = Find(key);
    if (seen.partition == nullptr) return false;
    if (locked.TryLock(*seen.partition, seen.control)) [[likely]] {
      return true;
    }
    if (!locked.Lock(*seen.partition)) return false;
    if (seen.partition->shape() == key.shape() &&
        seen.partition->HasName(key)) {
      return true;
    }
    locked.Unlock();
    return false;
  }

  // Visits every partition added before this call, and some that are free, with
  // nothing locked.
  void ForEach(absl::FunctionRef<void(Partition&)> visit);

  ExtensionHeap& extensions() { return extensions_; }

  std::size_t size() const;
  std::size_t bytes() const;

  // An upper bound on bytes(), extensions aside.
  static std::uint64_t MostBytes(std::uint64_t partitions,
                                 std::size_t name_bytes);

 private:
  struct alignas(kCacheLine) Shard {
    Index index;
    Mutex mutex;  // Excludes the writers of `index`, and guards `pool`.
    PartitionPool pool;
    Atomic<std::size_t> size{0};  // A statistic, written under `mutex`.
  };

  const HashSeed seed_ = ProcessHashSeed();
  Arena arena_;
  std::array<Shard, kShards> shards_;
  ExtensionHeap extensions_;
};

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_PARTITION_STORE_H_
