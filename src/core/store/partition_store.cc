#include "core/store/partition_store.h"

namespace ration::internal {

bool PartitionStore::LockedShard::Find(const HashedKey& key,
                                       LockedPartition& locked) {
  Partition* partition = shard_.index.Find(store_.arena_, key).partition;
  return partition != nullptr && locked.Lock(*partition);
}

bool PartitionStore::LockedShard::Add(const HashedKey& key,
                                      Extension* extension,
                                      LockedPartition& locked) {
  Arena& arena = store_.arena_;
  const Ref ref = shard_.pool.Take(arena, SizeOf(key.shape()));
  if (ref == kNoRef) {
    if (extension != nullptr) store_.extensions_.Delete(extension);
    return false;
  }
  locked.Occupy(*arena.At<Partition>(ref), key, extension);
  if (!shard_.index.Insert(arena, store_.seed_, key.hash(), ref)) {
    Free(ref, locked);
    return false;
  }
  shard_.size.store(shard_.size.load(kRelaxed) + 1, kRelaxed);
  return true;
}

void PartitionStore::LockedShard::Forget(Ref ref, LockedPartition& locked) {
  shard_.index.Erase(store_.arena_, HashName(store_.seed_, *locked.get()), ref);
  shard_.size.store(shard_.size.load(kRelaxed) - 1, kRelaxed);
  Free(ref, locked);
}

void PartitionStore::LockedShard::Free(Ref ref, LockedPartition& locked) {
  Ref& first_free = shard_.pool.free_list(SizeOf(locked.get()->shape()));
  locked.Free(store_.extensions_, first_free);
  first_free = ref;
}

PartitionStore::~PartitionStore() {
  if (extensions_.bytes() == 0) return;
  ForEach([&](Partition& partition) {
    LockedPartition locked;
    if (locked.Lock(partition)) locked.Free(extensions_, kNoRef);
  });
}

void PartitionStore::ForEach(absl::FunctionRef<void(Partition&)> visit) {
  for (Shard& shard : shards_) {
    std::unique_lock lock(shard.mutex);
    const Ref newest = shard.pool.newest_block();
    lock.unlock();
    PartitionPool::Visit(arena_, newest, visit);
  }
}

std::size_t PartitionStore::size() const {
  std::size_t size = 0;
  for (const Shard& shard : shards_) size += shard.size.load(kRelaxed);
  return size;
}

std::size_t PartitionStore::bytes() const {
  std::size_t bytes = sizeof(*this) + arena_.bytes() + extensions_.bytes();
  for (const Shard& shard : shards_) bytes += shard.index.directory_bytes();
  return bytes;
}

std::uint64_t PartitionStore::MostBytes(std::uint64_t partitions,
                                        std::size_t name_bytes) {
  // Each shard keeps what it needed at its own peak. The hash is secret, so a
  // peak this far above an even share does not occur.
  const std::uint64_t per_shard =
      std::min(partitions, partitions / kShards * 11 / 10 + 512);
  const std::uint64_t groups = per_shard / Index::kPartitionsPerGroup + 1;
  // A quarter more for linked groups.
  std::uint64_t pieces = groups * 5 / 4 / Index::kGroupsPerSegment + 2;
  // The table may have been full of names of each size in turn.
  for (std::size_t size_class = 0;
       size_class <= PartitionPool::SizeClassFor(name_bytes); ++size_class) {
    pieces += per_shard / PartitionPool::PartitionsPerBlock(size_class) + 1;
  }
  // Directories and the ends of chunks add under 2%.
  const std::uint64_t used =
      kShards * pieces * Arena::kLargestAllocation / 100 * 102;
  const std::uint64_t last_chunk =
      std::min<std::uint64_t>(used, Arena::kLargestChunk);
  return sizeof(PartitionStore) + used + last_chunk;
}

}  // namespace ration::internal
