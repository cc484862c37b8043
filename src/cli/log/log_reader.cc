#include "cli/log/log_reader.h"

#include <string_view>
#include <utility>

namespace ration::cli {
namespace {

// Enough work to be worth starting a thread for.
constexpr std::size_t kBatchRequests = 16 << 10;
constexpr std::size_t kBatchNameBytes = 1 << 20;

// `names` has room, so what it holds does not move.
void Keep(std::string_view& name, std::vector<char>& names) {
  const char* kept = names.data() + names.size();
  names.insert(names.end(), name.begin(), name.end());
  name = {kept, name.size()};
}

}  // namespace

LogReader::LogReader(Source source, Readiness ready)
    : lines_(std::move(source), std::move(ready), LineParser::kPadding) {}

bool LogReader::Next(Request& request) {
  while (position_ == current_.requests.size()) {
    if (current_.end) {
      status_.Update(*current_.end);
      summary_.cut_off_line = current_.cut_off_line;
      return false;
    }
    NextBatch();
  }
  request = current_.requests[position_++];
  return PlaceInTime(request);
}

void LogReader::NextBatch() {
  position_ = 0;
  if (filling_.valid()) {
    filling_.get();
    std::swap(current_, ahead_);
  }
  if (current_.requests.empty() && !current_.end) {
    Fill(current_, /*may_wait=*/true);
  }
  if (!current_.end) {
    filling_ = std::async(std::launch::async | std::launch::deferred,
                          [this] { Fill(ahead_, /*may_wait=*/false); });
  }
}

// Waits for the first request at most.
void LogReader::Fill(Batch& batch, bool may_wait) {
  batch.requests.clear();
  batch.names.clear();
  batch.names.reserve(kBatchNameBytes + kMaxLineBytes);
  while (const std::optional<std::string_view> line =
             lines_.Next(may_wait && batch.requests.empty())) {
    Request& request = batch.requests.emplace_back();
    if (!parser_.Parse(*line, request)) {
      batch.requests.pop_back();
      if (lines_.unterminated() && IsCutOff(*line)) {
        batch.cut_off_line = lines_.number();
        break;
      }
      batch.end = LineFault(lines_.number(), parser_.fault());
      return;
    }
    request.line = lines_.number();
    Keep(request.surface, batch.names);
    Keep(request.client, batch.names);
    Keep(request.profile, batch.names);
    if (batch.requests.size() == kBatchRequests ||
        batch.names.size() >= kBatchNameBytes) {
      return;
    }
  }
  if (lines_.ended()) batch.end = lines_.status();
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
    status_ = LineFault(request.line,
                        "time is more than 292 years after the first line's");
    return false;
  }
  summary_.last = request.time;
  ++summary_.requests;
  return true;
}

}  // namespace ration::cli
