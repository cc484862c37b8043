// Splits a stream into lines, holding at most one of them whole.

#ifndef RATION_CLI_LOG_LINE_READER_H_
#define RATION_CLI_LOG_LINE_READER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace ration::cli {

// Not counting the line's ending or a byte-order mark.
inline constexpr std::size_t kMaxLineBytes = std::size_t{1} << 20;

// Fills the start of a buffer and says how much of it; 0 at the end.
using Source = std::function<absl::StatusOr<std::size_t>(std::span<char>)>;

// Whether a Source would answer now, without waiting for its writer.
using Readiness = std::function<bool()>;

absl::Status LineFault(std::uint64_t line, const std::string& cause);

class LineReader {
 public:
  // `padding` bytes past the end of each line will be readable.
  LineReader(Source source, Readiness ready, std::size_t padding)
      : source_(std::move(source)),
        ready_(std::move(ready)),
        padding_(padding) {}

  // The next line that is not blank, without its indentation, valid until the
  // next call. Empty once ended(), or if it would have to wait and may not.
  std::optional<std::string_view> Next(bool may_wait);

  // At the end or at a fault; status() tells which.
  bool ended() const { return drained_ || !status_.ok(); }
  const absl::Status& status() const { return status_; }
  // Of the current line, from 1.
  std::uint64_t number() const { return number_; }
  // Whether the stream ended in the current line, before any newline.
  bool unterminated() const { return drained_; }

 private:
  std::optional<std::string_view> TakeRawLine(bool may_wait);
  bool Refill();

  const Source source_;
  const Readiness ready_;
  const std::size_t padding_;
  // [begin_, end_) is unread.
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool drained_ = false;
  std::uint64_t number_ = 0;
  absl::Status status_;
};

}  // namespace ration::cli

#endif  // RATION_CLI_LOG_LINE_READER_H_
