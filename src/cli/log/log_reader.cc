#include "cli/log/log_reader.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ration::cli {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
// Small enough to stay in the processor's cache.
constexpr std::size_t kBlockBytes = 64 << 10;
constexpr std::size_t kMaxRawLineBytes =
    kByteOrderMark.size() + kMaxLineBytes + std::size("\r");

}  // namespace

LogReader::LogReader(Source source) : source_(std::move(source)) {}

bool LogReader::Next(Request& request) {
  while (std::optional<std::string_view> text = NextLine()) {
    // On any line, since logs are often joined end to end.
    if (text->starts_with(kByteOrderMark)) {
      text->remove_prefix(kByteOrderMark.size());
    }
    if (text->ends_with('\r')) text->remove_suffix(1);
    if (text->size() > kMaxLineBytes) {
      Reject("longer than 1 MiB").IgnoreError();
      break;
    }
    if (!text->starts_with('{')) {
      text->remove_prefix(
          std::min(text->find_first_not_of(" \t\r"), text->size()));
      if (text->empty()) continue;
    }
    if (parser_.Parse(*text, request)) return PlaceInTime(request);
    if (drained_ && IsCutOff(*text)) {
      summary_.cut_off_line = line_;
    } else {
      Reject(parser_.fault()).IgnoreError();
    }
  }
  return false;
}

absl::Status LogReader::Reject(const std::string& cause) {
  status_ = absl::InvalidArgumentError("line " + std::to_string(line_) + ": " +
                                       cause);
  return status_;
}

// Gives only the start of a line that is too long.
std::optional<std::string_view> LogReader::NextLine() {
  if (drained_ || !status_.ok()) return std::nullopt;
  std::size_t newline = std::string_view::npos;
  do {
    newline = std::string_view(buffer_.data(), end_).find('\n', searched_);
    searched_ = end_;
  } while (newline == std::string_view::npos &&
           end_ - begin_ <= kMaxRawLineBytes && Refill());
  if (!status_.ok()) return std::nullopt;

  const std::size_t line_end = std::min(newline, end_);
  const std::string_view text(buffer_.data() + begin_, line_end - begin_);
  searched_ = begin_ = line_end + 1;
  ++line_;
  return text;
}

bool LogReader::Refill() {
  if (begin_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    searched_ = end_ -= begin_;
    begin_ = 0;
  }
  buffer_.resize(
      std::max(buffer_.size(), end_ + kBlockBytes + LineParser::kPadding));
  const absl::StatusOr<std::size_t> got =
      source_({buffer_.data() + end_, kBlockBytes});
  status_ = got.status();
  end_ += got.value_or(0);
  drained_ = got.value_or(0) == 0;
  return !drained_;
}

bool LogReader::PlaceInTime(Request& request) {
  if (summary_.requests == 0) summary_.first = summary_.last = request.time;
  if (request.time < summary_.last) {
    request.time = summary_.last;
    ++summary_.out_of_order;
  }
  std::int64_t span = 0;
  if (__builtin_sub_overflow(request.time.count(), summary_.first.count(),
                             &span)) {
    return Reject("time is more than 292 years after the first line's").ok();
  }
  summary_.last = request.time;
  ++summary_.requests;
  return true;
}

}  // namespace ration::cli
