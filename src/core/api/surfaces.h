#ifndef RATION_CORE_API_SURFACES_H_
#define RATION_CORE_API_SURFACES_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/base/sync.h"
#include "core/surface/surface_state.h"
#include "ration/config.h"
#include "ration/limiter.h"
#include "ration/shared_store.h"

namespace ration::internal {

// A limiter's surfaces, and the configuration they run on. Requests never come
// here: their keys point straight at a surface. Thread-safe.
class Surfaces {
 public:
  explicit Surfaces(LimiterOptions options);
  ~Surfaces();

  // All of `config`, or on any fault none of it.
  absl::Status Apply(const Config& config);

  // Null if there is none.
  SurfaceState* Find(std::string_view name) const;
  // By name.
  std::vector<SurfaceState*> All() const;

 private:
  // Faults of the change itself, rather than of `config`.
  absl::Status CheckChange(const Config& config) const;

  const std::shared_ptr<Runtime> runtime_;
  const std::shared_ptr<SharedStore> shared_store_;

  Mutex apply_mutex_;  // Taken before any other; guards the next two.
  Config config_;
  std::vector<std::unique_ptr<SharedBuckets>> shared_buckets_;

  mutable Mutex mutex_;  // Guards `surfaces_`, and is held only briefly.
  std::map<std::string, std::shared_ptr<SurfaceState>, std::less<>> surfaces_;
};

}  // namespace ration::internal

#endif  // RATION_CORE_API_SURFACES_H_
