#ifndef RATION_BENCH_SOAK_MEMORY_CHECKS_H_
#define RATION_BENCH_SOAK_MEMORY_CHECKS_H_

#include <cstdint>

#include "report.h"

namespace ration::soak {

// Of this process.
std::uint64_t ResidentBytes();

// A newcomer for whom there is no memory shares the overflow bucket.
void CheckFailingAllocation(Report& report);

// Ten times `identities` take no more memory each than `identities` do.
void CheckGrowth(std::uint64_t identities, Report& report);

}  // namespace ration::soak

#endif  // RATION_BENCH_SOAK_MEMORY_CHECKS_H_
