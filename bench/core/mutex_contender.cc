// What a server would write for itself: a mutex and a hash map on each surface.

#include <algorithm>
#include <chrono>
#include <mutex>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "contender.h"
#include "peer_limit.h"

namespace ration::bench {
namespace {

class MutexMapLimiter {
 public:
  explicit MutexMapLimiter(const Scenario& scenario)
      : caller_(scenario.config.caller[0]),
        anonymous_(scenario.config.anonymous[0]),
        surfaces_(scenario.surfaces) {}

  bool Anonymous(std::size_t surface, std::uint64_t cost) {
    Buckets& buckets = surfaces_[surface];
    const std::lock_guard lock(buckets.mutex);
    return buckets.anonymous.Take(anonymous_, static_cast<double>(cost));
  }

  bool Named(std::size_t surface, std::string_view name) {
    Buckets& buckets = surfaces_[surface];
    const std::lock_guard lock(buckets.mutex);
    return buckets.named[absl::string_view(name.data(), name.size())].Take(
        caller_, 1);
  }

 private:
  struct Bucket {
    bool Take(const PeerLimit& limit, double cost) {
      const auto now = std::chrono::steady_clock::now();
      const std::chrono::duration<double> elapsed = now - last;
      last = now;
      used = std::max(used - elapsed.count() * limit.per_second, 0.0);
      if (used + cost > limit.burst) return false;
      used += cost;
      return true;
    }

    double used = 0;
    std::chrono::steady_clock::time_point last;
  };

  struct alignas(128) Buckets {
    std::mutex mutex;
    Bucket anonymous;
    absl::flat_hash_map<std::string, Bucket> named;
  };

  const PeerLimit caller_;
  const PeerLimit anonymous_;
  std::vector<Buckets> surfaces_;
};

}  // namespace

std::unique_ptr<Contender> MakeMutexMap(const Scenario& scenario) {
  return std::make_unique<ContenderFor<MutexMapLimiter>>(scenario);
}

}  // namespace ration::bench
