#ifndef RATION_CORE_REQUEST_ACCESS_H_
#define RATION_CORE_REQUEST_ACCESS_H_

#include <string_view>
#include <utility>

#include "ration/decision.h"
#include "ration/internal/verdict.h"
#include "ration/partition_key.h"
#include "ration/reservation.h"

namespace ration::internal {

// The core's way into the public types.
struct Access {
  static Surface SurfaceOf(SurfaceState& state) { return Surface(&state); }
  static SurfaceState& StateOf(Surface surface) { return *surface.state_; }

  // The decision takes over the verdict's permit.
  static Decision DecisionOf(const Verdict& verdict) {
    Decision decision;
    decision.verdict_ = verdict;
    return decision;
  }

  template <typename DecisionOrWaiter>
  static Reservation ReservationOf(DecisionOrWaiter state) {
    return Reservation(std::move(state));
  }
};

// The key that had this kind and name.
inline PartitionKey RebuildKey(Surface surface, PartitionKind kind,
                               std::string_view name) {
  return KeyFor(surface, kind == PartitionKind::kClient ? name : "",
                kind == PartitionKind::kProfile ? name : "");
}

}  // namespace ration::internal

#endif  // RATION_CORE_REQUEST_ACCESS_H_
