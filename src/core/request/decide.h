// Deciding a request at once from the surface's own buckets, whatever limits
// apply.

#ifndef RATION_CORE_REQUEST_DECIDE_H_
#define RATION_CORE_REQUEST_DECIDE_H_

#include <cstdint>

#include "core/base/small_table.h"
#include "core/surface/lane.h"
#include "core/surface/surface_state.h"
#include "ration/internal/verdict.h"
#include "ration/partition_key.h"

namespace ration::internal {

// Does not count the request.
void Decide(SurfaceState& surface, Lane& lane, const PartitionKey& key,
            std::uint64_t cost, Verdict& out);

// For Verdict::fingerprint. The name is of allowed size.
std::uint32_t FingerprintOf(const PartitionKey& key);

// A refusal that no bucket had a part in.
Verdict Rejection(SurfaceState& surface, const Policy& policy,
                  PartitionKind kind, Reason reason);

// Call it with nothing locked. Reclaiming rides on the requests of clients and
// profiles, so that it needs no thread and strangers cannot cause it.
[[gnu::always_inline]] inline void CountRequest(SurfaceState& surface,
                                                Lane& lane, PartitionKind kind,
                                                const Verdict& verdict) {
  constexpr std::uint64_t kRequestsPerTidy = kSmallTable ? 2 : 256;
  if (lane.counters.Count(kind, verdict) % kRequestsPerTidy == 0 &&
      kind != PartitionKind::kAnonymous) [[unlikely]] {
    surface.roster().Tidy(lane);
  }
}

}  // namespace ration::internal

#endif  // RATION_CORE_REQUEST_DECIDE_H_
