// folly's TokenBucket: one for strangers, and for identities a
// ConcurrentHashMap of unpadded ones, on each surface.

#include <folly/TokenBucket.h>
#include <folly/concurrency/ConcurrentHashMap.h>
#include <folly/container/HeterogeneousAccess.h>

#include <string>
#include <type_traits>

#include "contender.h"
#include "peer_limit.h"

namespace ration::bench {
namespace {

struct Unpadded : folly::TokenBucketPolicyDefault {
  using align = std::integral_constant<std::size_t, 0>;
};

// The moment at which a bucket was empty, for one that is full now.
double FullSince(const PeerLimit& limit) {
  return folly::TokenBucket::defaultClockNow() -
         2 * limit.burst / limit.per_second;
}

class FollyLimiter {
 public:
  explicit FollyLimiter(const Scenario& scenario)
      : caller_(scenario.config.caller[0]), start_(FullSince(caller_)) {
    for (std::size_t i = 0; i < scenario.surfaces; ++i) {
      surfaces_.push_back(
          std::make_unique<Buckets>(PeerLimit(scenario.config.anonymous[0])));
    }
  }

  bool Anonymous(std::size_t surface, std::uint64_t cost) {
    return surfaces_[surface]->anonymous.consume(static_cast<double>(cost));
  }

  bool Named(std::size_t surface, std::string_view name) {
    auto& named = surfaces_[surface]->named;
    auto found = named.find(name);
    if (found == named.cend()) {
      found = named.try_emplace(std::string(name), start_).first;
    }
    return found->second.bucket.consume(1, caller_.per_second, caller_.burst);
  }

 private:
  struct Entry {
    explicit Entry(double zero_time) : bucket(zero_time) {}
    mutable folly::BasicDynamicTokenBucket<Unpadded> bucket;
  };

  struct Buckets {
    explicit Buckets(const PeerLimit& limit)
        : anonymous(limit.per_second, limit.burst, FullSince(limit)) {}

    folly::TokenBucket anonymous;
    folly::ConcurrentHashMap<std::string, Entry,
                             folly::HeterogeneousAccessHash<std::string>,
                             folly::HeterogeneousAccessEqualTo<std::string>>
        named;
  };

  const PeerLimit caller_;
  const double start_;
  std::vector<std::unique_ptr<Buckets>> surfaces_;
};

}  // namespace

std::unique_ptr<Contender> MakeFolly(const Scenario& scenario) {
  return std::make_unique<ContenderFor<FollyLimiter>>(scenario);
}

}  // namespace ration::bench
