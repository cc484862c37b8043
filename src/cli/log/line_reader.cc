#include "cli/log/line_reader.h"

#include <algorithm>
#include <cstring>

namespace ration::cli {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
// Small enough to stay in the processor's cache.
constexpr std::size_t kBlockBytes = 64 << 10;
constexpr std::size_t kMaxRawLineBytes =
    kByteOrderMark.size() + kMaxLineBytes + sizeof('\r');

}  // namespace

absl::Status LineFault(std::uint64_t line, const std::string& cause) {
  return absl::InvalidArgumentError("line " + std::to_string(line) + ": " +
                                    cause);
}

std::optional<std::string_view> LineReader::Next(bool may_wait) {
  while (!ended()) {
    const std::optional<std::string_view> raw = TakeRawLine(may_wait);
    if (!raw) break;
    std::string_view text = *raw;
    ++number_;
    // On any line, since logs are often joined end to end.
    if (text.starts_with(kByteOrderMark)) {
      text.remove_prefix(kByteOrderMark.size());
    }
    if (text.ends_with('\r')) text.remove_suffix(1);
    if (text.size() > kMaxLineBytes) {
      status_ = LineFault(number_, "longer than 1 MiB");
    }
    const std::size_t start = text.find_first_not_of(" \t\r");
    if (status_.ok() && start < text.size()) return text.substr(start);
  }
  return std::nullopt;
}

// Gives only the start of a line that is too long.
std::optional<std::string_view> LineReader::TakeRawLine(bool may_wait) {
  std::string_view unread;
  for (bool more = true;; more = Refill()) {
    const std::size_t searched = unread.size();
    unread = {buffer_.data() + begin_, end_ - begin_};
    const std::size_t newline = unread.find('\n', searched);
    if (newline != std::string_view::npos) {
      begin_ += newline + 1;
      return unread.substr(0, newline);
    }
    if (!more || unread.size() > kMaxRawLineBytes) return unread;
    if (!may_wait && !ready_()) return std::nullopt;
  }
}

bool LineReader::Refill() {
  if (begin_ > 0) {
    end_ -= begin_;
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_);
    begin_ = 0;
  }
  buffer_.resize(std::max(buffer_.size(), end_ + kBlockBytes + padding_));
  const absl::StatusOr<std::size_t> got =
      source_({buffer_.data() + end_, kBlockBytes});
  status_ = got.status();
  end_ += got.value_or(0);
  drained_ = got.value_or(0) == 0;
  return !drained_;
}

}  // namespace ration::cli
