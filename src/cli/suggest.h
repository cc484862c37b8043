#ifndef RATION_CLI_SUGGEST_H_
#define RATION_CLI_SUGGEST_H_

#include <string>

#include "absl/status/statusor.h"
#include "cli/log/log_reader.h"

namespace ration::cli {

inline constexpr int kMaxHeadroomPercent = 10'000;

// The text of a configuration that refuses nothing in `log`, with each limit
// `headroom_percent` above what was needed. It reads the log once.
absl::StatusOr<std::string> Suggest(LogReader& log, int headroom_percent);

}  // namespace ration::cli

#endif  // RATION_CLI_SUGGEST_H_
