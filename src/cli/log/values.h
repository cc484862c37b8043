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

namespace ration::cli {

struct Decimal {
  std::uint64_t magnitude = 0;  // Rounded towards zero.
  bool negative = false;
  bool rounded = false;
};

bool IsJsonNumber(std::string_view text);

// `text`, a JSON number but for any leading zeros, times 10^`shift`.
// Empty if it is not one, or is too large.
std::optional<Decimal> ParseDecimal(std::string_view text, int shift = 0);

// A number of seconds. What is finer than a nanosecond is dropped.
std::optional<std::chrono::nanoseconds> ParseSeconds(std::string_view text);

class TimeParser {
 public:
  // RFC 3339 or Unix seconds, as time since 1970.
  std::optional<std::chrono::nanoseconds> Parse(std::string_view text);

 private:
  std::optional<std::chrono::nanoseconds> ParseRfc3339(std::string_view text);

  bool MoveTo(std::string_view minute, std::string_view zone);

  // absl::ParseTime takes longer than all the rest of a line, so it is asked
  // once for each minute and zone.
  absl::flat_hash_map<std::string, std::int64_t> minutes_;
  // The last of them, and its Unix seconds.
  std::string minute_;
  std::int64_t minute_start_ = 0;
};

}  // namespace ration::cli

#endif  // RATION_CLI_LOG_VALUES_H_
