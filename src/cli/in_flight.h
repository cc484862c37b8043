#ifndef RATION_CLI_IN_FLIGHT_H_
#define RATION_CLI_IN_FLIGHT_H_

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

namespace ration::cli {

// Keeps a value for each request of a log until that request ends.
template <typename Held>
class InFlight {
 public:
  void Hold(Held held, std::chrono::nanoseconds until) {
    heap_.emplace_back(until, std::move(held));
    std::push_heap(heap_.begin(), heap_.end(), EndsLater());
  }

  // Calls `release` on what has ended by `now`, that instant included.
  void ReleaseUntil(std::chrono::nanoseconds now, auto release) {
    while (!heap_.empty() && heap_.front().first <= now) {
      std::pop_heap(heap_.begin(), heap_.end(), EndsLater());
      release(heap_.back().second);
      heap_.pop_back();
    }
  }

 private:
  using Entry = std::pair<std::chrono::nanoseconds, Held>;
  struct EndsLater {
    bool operator()(const Entry& a, const Entry& b) const {
      return a.first > b.first;
    }
  };

  std::vector<Entry> heap_;
};

}  // namespace ration::cli

#endif  // RATION_CLI_IN_FLIGHT_H_
