#ifndef RATION_CORE_SURFACE_LANE_H_
#define RATION_CORE_SURFACE_LANE_H_

#include <cstdint>
#include <memory>

#include "core/base/sync.h"
#include "core/policy/policy.h"
#include "core/surface/batch.h"
#include "core/surface/books.h"
#include "core/surface/counters.h"
#include "ration/internal/verdict.h"

namespace ration::internal {

// The last verdict of one kind that a thread gave a stranger, kept to be given
// again, and where to count it.
struct Precedent {
  Verdict verdict{};
  Counter* counter = nullptr;
};

// What one thread keeps for one surface. Other threads only close its batches
// and read its counters. Twice the line size, as lines are fetched in pairs.
struct alignas(2 * kCacheLine) Lane {
  // Of the policy under which the precedents were set.
  Resolution anonymous_resolution;

  // Holds for the same cost at the same time, while `snapshot` is current.
  Nanos refusal_time = -1;
  std::uint64_t refusal_cost = 0;
  // The version of the Commons that `snapshot` is a copy of; 0 for none.
  std::uint64_t snapshot_version = 0;
  Precedent refusal;

  // Holds for whatever `anonymous_batch` covers. Its balance leaves the batch
  // out.
  Precedent admission;
  Batch anonymous_batch;

  std::shared_ptr<const Policy> policy;
  Batch named_batch;

  // Searches for room in a row that failed while the clock read `barren_time`.
  Nanos barren_time = -1;
  int barren_sweeps = 0;
  Nanos tidied_in_vain_at = -1;
  std::uint32_t next_shard = 0;

  Counters counters;
  Books snapshot;

  Batch& batch(bool anonymous) {
    return anonymous ? anonymous_batch : named_batch;
  }
};

}  // namespace ration::internal

#endif  // RATION_CORE_SURFACE_LANE_H_
