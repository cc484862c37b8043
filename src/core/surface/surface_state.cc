#include "core/surface/surface_state.h"

namespace ration::internal {

SurfaceState::SurfaceState(std::string name, const SurfaceConfig& config,
                           std::shared_ptr<Runtime> runtime,
                           SharedBuckets* shared_buckets)
    : runtime_(std::move(runtime)),
      shared_buckets_(shared_buckets),
      name_(std::move(name)),
      policy_(std::make_shared<Policy>(config, nullptr, time())),
      lanes_(runtime_->lanes),
      commons_(policy_.Get(), time(), *this),
      roster_(policy_, time()) {}

void SurfaceState::Reconfigure(const SurfaceConfig& config) {
  const std::shared_ptr<const Policy> previous = policy_.Get();
  const auto next =
      std::make_shared<const Policy>(config, previous.get(), time());
  {
    // One step for any request that reaches the books.
    const Commons::Exclusive commons(commons_);
    commons.books().Adopt(next);
    policy_.Publish(next);
  }
  roster_.CatchUp(*Lanes::Lease(lanes_));
}

SurfaceStatistics SurfaceState::Statistics() {
  SurfaceStatistics statistics{.surface = name_};
  lanes_.AddCountsTo(statistics);
  statistics.identities = roster_.store().size();
  statistics.bytes = roster_.store().bytes();
  const Commons::Exclusive commons(commons_);
  statistics.in_flight = static_cast<std::uint64_t>(commons.books().in_flight);
  statistics.waiting = static_cast<std::uint64_t>(commons.books().waiting());
  return statistics;
}

}  // namespace ration::internal
