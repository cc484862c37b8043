#ifndef RATION_CORE_SURFACE_SURFACE_STATE_H_
#define RATION_CORE_SURFACE_SURFACE_STATE_H_

#include <memory>
#include <string>
#include <utility>

#include "core/policy/policy.h"
#include "core/surface/commons.h"
#include "core/surface/lanes.h"
#include "core/surface/roster.h"
#include "core/surface/shared_buckets.h"
#include "core/time/time_source.h"
#include "ration/clock.h"
#include "ration/config.h"
#include "ration/statistics.h"

namespace ration::internal {

// What the surfaces of one limiter have in common. It lives as long as any of
// them, which a permit or a waiter can keep beyond the limiter.
struct Runtime {
  explicit Runtime(std::shared_ptr<Clock> clock) : time(std::move(clock)) {}

  TimeSource time;
  LaneRegistry lanes;
};

// The parts of one surface. Thread-safe. Locks are taken in this order: the
// spare lane, a shard, a partition, the commons, and last the policy cell, the
// extension pool and the arena.
class SurfaceState : public std::enable_shared_from_this<SurfaceState> {
 public:
  // `shared_buckets` is null unless `config` is shared, and lives as long as
  // the limiter.
  SurfaceState(std::string name, const SurfaceConfig& config,
               std::shared_ptr<Runtime> runtime, SharedBuckets* shared_buckets);

  const std::string& name() const { return name_; }
  Runtime& runtime() { return *runtime_; }
  SharedBuckets* shared_buckets() const { return shared_buckets_; }
  TimeSource& time() { return runtime_->time; }
  const PolicyCell& policy() const { return policy_; }
  Lanes& lanes() { return lanes_; }
  Commons& commons() { return commons_; }
  Roster& roster() { return roster_; }

  // `config` is valid. Calls must exclude each other.
  void Reconfigure(const SurfaceConfig& config);

  SurfaceStatistics Statistics();

 private:
  const std::shared_ptr<Runtime> runtime_;
  SharedBuckets* const shared_buckets_;
  const std::string name_;
  PolicyCell policy_;
  Lanes lanes_;
  Commons commons_;
  Roster roster_;
};

}  // namespace ration::internal

#endif  // RATION_CORE_SURFACE_SURFACE_STATE_H_
