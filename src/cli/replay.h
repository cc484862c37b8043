// Runs a log through a real Limiter, on the log's own clock. Shared surfaces
// are kept in this process: the log stands for all the traffic they share.

#ifndef RATION_CLI_REPLAY_H_
#define RATION_CLI_REPLAY_H_

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cli/log/log_reader.h"
#include "cli/timeline.h"
#include "ration/config.h"
#include "ration/statistics.h"

namespace ration::cli {

struct RefusedKey {
  std::string key;
  std::uint64_t count;
};

// In shadow mode `most_refused` and `refusals` count what would have been.
struct SurfaceReport {
  std::string name;
  bool shadow;
  bool shared;
  Outcomes outcomes;
  std::uint64_t overflow_requests;
  std::size_t refused_keys;
  std::vector<RefusedKey> most_refused;  // Worst first.
  Timeline refusals;
};

struct Report {
  LogSummary log;
  std::vector<SurfaceReport> surfaces;  // By name.
};

// Lists up to `top` keys for each surface.
absl::StatusOr<Report> Replay(const Config& config, LogReader& log,
                              std::size_t top);

// Writes one JSON object for each request before any fault. It stops early if
// `out` fails.
absl::Status ReplayDecisions(const Config& config, LogReader& log,
                             std::ostream& out);

}  // namespace ration::cli

#endif  // RATION_CLI_REPLAY_H_
