// The bytes of a log, with a progress bar on standard error.

#ifndef RATION_CLI_LOG_LOG_FILE_H_
#define RATION_CLI_LOG_LOG_FILE_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"

namespace ration::cli {

class LogFile {
 public:
  // "-" is standard input. If it cannot be opened, Read says why.
  LogFile(const std::string& path, bool show_progress);
  LogFile(const LogFile&) = delete;
  LogFile& operator=(const LogFile&) = delete;
  // Erases the bar.
  ~LogFile();

  // A Source, and its Readiness.
  absl::StatusOr<std::size_t> Read(std::span<char> buffer);
  bool IsReady() const;

 private:
  void DrawProgress();

  const int fd_;
  const int open_error_;
  const bool show_progress_;
  std::uint64_t size_ = 0;  // 0 if it is not known.
  std::uint64_t done_ = 0;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace ration::cli

#endif  // RATION_CLI_LOG_LOG_FILE_H_
