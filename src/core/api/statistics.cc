#include "ration/statistics.h"

#include <algorithm>
#include <numeric>

#include "core/store/partition_store.h"

namespace ration {

std::uint64_t Outcomes::refused(Reason reason) const {
  return refused_by_reason[static_cast<std::size_t>(reason)];
}

std::uint64_t Outcomes::shadowed(Reason reason) const {
  return shadowed_by_reason[static_cast<std::size_t>(reason)];
}

std::uint64_t Outcomes::refused() const {
  return std::accumulate(refused_by_reason.begin(), refused_by_reason.end(),
                         std::uint64_t{0});
}

std::uint64_t Outcomes::shadowed() const {
  return std::accumulate(shadowed_by_reason.begin(), shadowed_by_reason.end(),
                         std::uint64_t{0});
}

std::uint64_t WorstCaseBytes(const SurfaceConfig& config,
                             std::size_t name_bytes) {
  // Any identity may need an extension: waiting once is enough.
  std::uint64_t identities = static_cast<std::uint64_t>(config.max_partitions);
  std::uint64_t extensions =
      identities * internal::ExtensionPool::BytesFor(config.caller.size());
  const std::uint64_t tiers = config.clients.size() + config.profiles.size();
  identities += tiers;
  extensions += tiers * internal::ExtensionPool::BytesFor(kMaxLimitsPerList);
  return internal::PartitionStore::MostBytes(
      identities, std::min(name_bytes, kMaxNameBytes), extensions);
}

}  // namespace ration
