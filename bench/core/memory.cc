#include <malloc.h>
#include <unistd.h>

#include <fstream>

#include "contender.h"
#include "suites.h"

namespace ration::bench {
namespace {

double ResidentBytes() {
  malloc_trim(0);
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

void Measure(benchmark::State& state, std::size_t identities,
             const Entrant& entrant) {
  const Names names(identities, 15);
  // No bucket fills again, so nothing can be forgotten.
  const Scenario scenario = {.name = "memory",
                             .config = {.caller = {Scarce()},
                                        .anonymous = {Scarce()},
                                        .max_partitions = kMaxCount}};
  for (auto _ : state) {
    const double before = ResidentBytes();
    const std::unique_ptr<Contender> contender = entrant.make(scenario);
    for (std::size_t i = 0; i < identities; ++i) {
      Require(contender->Admit(0, names[i]), scenario.name);
    }
    state.counters["bytes"] =
        (ResidentBytes() - before) / static_cast<double>(identities);
  }
}

}  // namespace

void RegisterMemory() {
  for (const std::size_t identities : {1'000'000U, 10'000'000U}) {
    for (const Entrant& entrant : Entrants()) {
      const std::string name = "bytes_per_identity/" +
                               std::to_string(identities) + kBy + entrant.name;
      benchmark::RegisterBenchmark(name.c_str(), Measure, identities, entrant)
          ->Iterations(1)
          ->Repetitions(1);
    }
  }
}

}  // namespace ration::bench
