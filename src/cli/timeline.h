#ifndef RATION_CLI_TIMELINE_H_
#define RATION_CLI_TIMELINE_H_

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace ration::cli {

// Counts of events in a few equal spans of time, which widen as time goes on.
// Spans start at round times.
class Timeline {
 public:
  static constexpr std::int64_t kMaxSpans = 24;

  // Times are since 1970, and never go back.
  void Add(std::chrono::nanoseconds time, std::uint64_t count) {
    const std::int64_t second =
        std::chrono::floor<std::chrono::seconds>(time).count();
    if (counts_.empty()) start_ = second;
    while (second - start_ >= kMaxSpans * width_) Widen();
    Put(second, count);
  }

  std::chrono::seconds width() const { return std::chrono::seconds(width_); }
  std::chrono::seconds start_of(std::size_t span) const {
    return std::chrono::seconds(start_ +
                                static_cast<std::int64_t>(span) * width_);
  }
  const std::vector<std::uint64_t>& counts() const { return counts_; }

 private:
  void Put(std::int64_t second, std::uint64_t count) {
    const auto span = static_cast<std::size_t>((second - start_) / width_);
    if (span >= counts_.size()) counts_.resize(span + 1);
    counts_[span] += count;
  }

  void Widen() {
    // 2 s, 10 s, 30 s, 1 min, 2 min, 10 min, 30 min, 1 h, 2 h, 6 h, then twice
    // the last. Each is a multiple of the one before, so no span is split.
    static constexpr std::array kFactors = {2, 5, 3, 2, 2, 5, 3, 2, 2, 3};
    const Timeline narrow = *this;
    width_ *= step_ < kFactors.size() ? kFactors[step_++] : 2;
    start_ -= (start_ % width_ + width_) % width_;
    counts_.clear();
    for (std::size_t span = 0; span < narrow.counts_.size(); ++span) {
      Put(narrow.start_of(span).count(), narrow.counts_[span]);
    }
  }

  std::int64_t start_ = 0;  // Seconds, as is `width_`.
  std::int64_t width_ = 1;
  std::size_t step_ = 0;
  std::vector<std::uint64_t> counts_;
};

}  // namespace ration::cli

#endif  // RATION_CLI_TIMELINE_H_
