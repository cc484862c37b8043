#include "core/store/partition_store.h"

#include <algorithm>
#include <bitset>
#include <mutex>

namespace ration::internal {

PartitionStore::PartitionStore() {
  for (std::size_t i = 0; i < kShards; ++i) {
    shards_[i].Configure(resources_, kSmallTable ? 1 : kGroupsPerSegment[i]);
  }
}

// Takes the shards by turns, so that a thread waiting for one gets it.
void PartitionStore::ForEach(absl::FunctionRef<void(Partition&)> visit) {
  std::array<Segment*, kShards> visited{};
  std::bitset<kShards> finished;
  for (std::size_t i = 0; !finished.all(); i = (i + 1) % kShards) {
    if (finished[i]) continue;
    const std::lock_guard lock(shards_[i]);
    Segment* segment =
        visited[i] == nullptr ? shards_[i].oldest_segment() : visited[i]->newer;
    if (segment != nullptr) {
      segment->ForEachSlot([&](std::size_t slot) { visit(segment->At(slot)); });
    }
    visited[i] = segment;
    finished[i] = segment == nullptr || segment->newer == nullptr;
  }
}

std::size_t PartitionStore::size() const {
  std::size_t size = 0;
  for (const Shard& shard : shards_) size += shard.size();
  return size;
}

std::size_t PartitionStore::bytes() const {
  std::size_t bytes = sizeof(*this) + resources_.arena.bytes();
  for (const Shard& shard : shards_) bytes += shard.directory_bytes();
  return bytes;
}

// Each shard and each segment keeps what it needed at its own peak. The hash is
// secret, so peaks further above an even share than these do not occur.
std::uint64_t PartitionStore::MostBytes(std::uint64_t identities,
                                        std::size_t name_bytes,
                                        std::uint64_t extension_bytes) {
  const std::uint64_t per_shard =
      std::min(identities, identities / kShards * 21 / 20 + 256);
  std::uint64_t used =
      extension_bytes + kShards * NamePool::MostBytes(per_shard, name_bytes);
  for (const std::size_t groups : kGroupsPerSegment) {
    const std::uint64_t limit = Shard::SegmentLimit(groups);
    const std::uint64_t segments =
        per_shard < limit ? 1 : per_shard * 3 / limit + 1;
    used += segments * Segment::Bytes(groups);
  }
  // Directories, the ends of chunks, and the last chunk.
  return sizeof(PartitionStore) + used / 20 * 21 +
         std::min<std::uint64_t>(used, Arena::kLargestChunk);
}

}  // namespace ration::internal
