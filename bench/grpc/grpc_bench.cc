// What a guard adds to one call, decision included, with no server.

#include <benchmark/benchmark.h>
#include <grpcpp/server_context.h>

#include "../http/one_surface.h"
#include "ration/grpc.h"

namespace ration::bench {
namespace {

GrpcGuard GuardFor(const OneSurface& one) {
  return {*one.limiter, one.api,
          [](const auto&) { return Identity{.client = "alice"}; }};
}

// Each call needs a context of its own for its trailers. Subtract this.
void GrpcContextOnly(benchmark::State& state) {
  for (auto _ : state) {
    grpc::ServerContext context;
    benchmark::DoNotOptimize(context);
  }
}
BENCHMARK(GrpcContextOnly);

void GrpcAdmit(benchmark::State& state) {
  const OneSurface one(state.range(0) != 0);
  const GrpcGuard guard = GuardFor(one);
  for (auto _ : state) {
    grpc::ServerContext context;
    benchmark::DoNotOptimize(guard.Admit(context));
  }
}
BENCHMARK(GrpcAdmit)->ArgName("admitting")->DenseRange(0, 1);

void GrpcAdmitAsync(benchmark::State& state) {
  const OneSurface one(state.range(0) != 0);
  const GrpcGuard guard = GuardFor(one);
  for (auto _ : state) {
    grpc::ServerContext context;
    guard.AdmitAsync(context, 1, [](GrpcAdmission admission) {
      benchmark::DoNotOptimize(admission);
    });
  }
}
BENCHMARK(GrpcAdmitAsync)->ArgName("admitting")->DenseRange(0, 1);

}  // namespace
}  // namespace ration::bench
