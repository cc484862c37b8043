// The time of one scrape, which should not grow with the identities held.

#include <benchmark/benchmark.h>

#include <string>

#include "../http/one_surface.h"
#include "ration/prometheus.h"

namespace ration::bench {
namespace {

void PrometheusScrape(benchmark::State& state) {
  const OneSurface one(/*admitting=*/false);
  for (int i = 0; i < state.range(0); ++i) {
    benchmark::DoNotOptimize(
        one.limiter->TryAcquire(KeyFor(one.api, std::to_string(i), "")));
  }
  for (auto _ : state) benchmark::DoNotOptimize(PrometheusText(*one.limiter));
}
BENCHMARK(PrometheusScrape)
    ->ArgName("identities")
    ->Arg(1)
    ->Arg(1'000'000)
    ->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace ration::bench
