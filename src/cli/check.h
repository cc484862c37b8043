#ifndef RATION_CLI_CHECK_H_
#define RATION_CLI_CHECK_H_

#include <iosfwd>
#include <vector>

#include "ration/config.h"

namespace ration::cli {

// FindFaults, and what else would keep redis::CreateLimiter from starting.
std::vector<ConfigFault> FindStartUpFaults(const Config& config);

// Each surface's limits in plain words, defaults filled in, and its worst-case
// memory. `config` must be valid. The Redis URL is never printed.
void DescribeConfig(const Config& config, std::ostream& out);

}  // namespace ration::cli

#endif  // RATION_CLI_CHECK_H_
