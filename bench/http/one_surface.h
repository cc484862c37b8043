// The limiter that the adapters' benchmarks use, on the real clock.

#ifndef RATION_BENCH_HTTP_ONE_SURFACE_H_
#define RATION_BENCH_HTTP_ONE_SURFACE_H_

#include <chrono>
#include <memory>

#include "ration/limiter.h"

namespace ration::bench {

// Always admits a caller, or refuses all but its first request.
struct OneSurface {
  explicit OneSurface(bool admitting)
      : limit(admitting ? Limit{1'000'000'000, std::chrono::seconds(1)}
                        : Limit{1, std::chrono::hours(1)}) {}

  Limit limit;
  std::unique_ptr<Limiter> limiter =
      Limiter::Create({{{"api", {.caller = {limit}}}}}).value();
  Surface api = limiter->surface("api").value();
};

}  // namespace ration::bench

#endif  // RATION_BENCH_HTTP_ONE_SURFACE_H_
