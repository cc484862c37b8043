// Streams the requests of a JSON Lines log, in a fixed amount of memory.

#ifndef RATION_CLI_LOG_LOG_READER_H_
#define RATION_CLI_LOG_LOG_READER_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cli/log/line_parser.h"
#include "cli/log/request.h"

namespace ration::cli {

// Not counting the line's ending or a byte-order mark.
inline constexpr std::size_t kMaxLineBytes = std::size_t{1} << 20;

// What has been read so far.
struct LogSummary {
  std::uint64_t requests = 0;
  // Lines older than an earlier one, which count at the newest time seen.
  std::uint64_t out_of_order = 0;
  std::optional<std::uint64_t> cut_off_line;
  // Since 1970. Their difference does not overflow.
  std::chrono::nanoseconds first{};
  std::chrono::nanoseconds last{};
};

class LogReader {
 public:
  // Fills the start of a buffer and says how much of it; 0 at the end.
  using Source = std::function<absl::StatusOr<std::size_t>(std::span<char>)>;

  explicit LogReader(Source source);

  // The next request, whose time never goes back. False at the end of the log
  // or at a fault; status() tells which.
  bool Next(Request& request);

  // Stops reading because of the current line, and returns the new status().
  absl::Status Reject(const std::string& cause);

  const absl::Status& status() const { return status_; }
  std::uint64_t line() const { return line_; }  // From 1.
  const LogSummary& summary() const { return summary_; }

 private:
  std::optional<std::string_view> NextLine();
  bool Refill();
  bool PlaceInTime(Request& request);

  Source source_;
  LineParser parser_;
  // [begin_, end_) is unread, and [begin_, searched_) holds no newline.
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t searched_ = 0;
  std::size_t end_ = 0;
  bool drained_ = false;  // Nothing follows the current line, not even "\n".
  std::uint64_t line_ = 0;
  LogSummary summary_;
  absl::Status status_;
};

}  // namespace ration::cli

#endif  // RATION_CLI_LOG_LOG_READER_H_
