// Streams the requests of a JSON Lines log, in a fixed amount of memory.

#ifndef RATION_CLI_LOG_LOG_READER_H_
#define RATION_CLI_LOG_LOG_READER_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "cli/log/line_parser.h"
#include "cli/log/line_reader.h"
#include "cli/log/request.h"

namespace ration::cli {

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

// For use from one thread.
class LogReader {
 public:
  // A second thread reads and parses ahead, but only while the source is
  // `ready`: the destructor waits for that thread, and a pipe may stall.
  explicit LogReader(
      Source source, Readiness ready = [] { return true; });

  // The next request, whose time never goes back. False at the end of the log
  // or at a fault; status() tells which.
  bool Next(Request& request);

  const absl::Status& status() const { return status_; }
  const LogSummary& summary() const { return summary_; }

 private:
  // Each thread writes its own cache lines.
  static constexpr std::size_t kApart = 128;

  struct alignas(kApart) Batch {
    std::vector<Request> requests;
    std::vector<char> names;  // What `requests` refer to.
    // Set if the log ends after `requests`.
    std::optional<absl::Status> end;
    std::optional<std::uint64_t> cut_off_line;
  };

  void NextBatch();
  void Fill(Batch& batch, bool may_wait);
  bool PlaceInTime(Request& request);

  // While `filling_` is valid, its thread alone uses these three. Starting it
  // and waiting for it order every access.
  Batch ahead_;
  LineReader lines_;
  LineParser parser_;

  Batch current_;
  std::size_t position_ = 0;
  LogSummary summary_;
  absl::Status status_;
  std::future<void> filling_;  // Last, so that it is waited for first.
};

}  // namespace ration::cli

#endif  // RATION_CLI_LOG_LOG_READER_H_
