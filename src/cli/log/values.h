// The numbers and times of a log, read exactly. A double cannot hold today's
// Unix time to better than 238 ns.

#ifndef RATION_CLI_LOG_VALUES_H_
#define RATION_CLI_LOG_VALUES_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/time/time.h"

namespace ration::cli {

struct Decimal {
  std::uint64_t magnitude = 0;  // Rounded towards zero.
  bool negative = false;
  bool rounded = false;
  bool too_large = false;  // If so, `magnitude` means nothing.
};

// `text`, a number as JSON spells it, times 10^`shift`.
std::optional<Decimal> ParseDecimal(std::string_view text, int shift = 0);

// A number of seconds. What is finer than a nanosecond is dropped.
std::optional<std::chrono::nanoseconds> ParseSeconds(std::string_view text);

class TimeParser {
 public:
  // RFC 3339 or Unix seconds, as time since 1970.
  std::optional<std::chrono::nanoseconds> Parse(std::string_view text);

 private:
  std::optional<std::chrono::nanoseconds> ParseRfc3339(std::string_view text);

  // absl::ParseTime takes longer than all the rest of a line, so it is asked
  // once for each minute and zone.
  absl::flat_hash_map<std::string, absl::Time> minutes_;
  std::string minute_;
};

}  // namespace ration::cli

#endif  // RATION_CLI_LOG_VALUES_H_
