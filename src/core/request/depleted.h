#ifndef RATION_CORE_REQUEST_DEPLETED_H_
#define RATION_CORE_REQUEST_DEPLETED_H_

#include <cstddef>
#include <vector>

#include "core/surface/surface_state.h"
#include "ration/statistics.h"

namespace ration::internal {

// See Limiter::MostDepleted.
std::vector<DepletedIdentity> MostDepleted(SurfaceState& surface,
                                           std::size_t count);

}  // namespace ration::internal

#endif  // RATION_CORE_REQUEST_DEPLETED_H_
