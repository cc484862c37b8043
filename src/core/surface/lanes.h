#ifndef RATION_CORE_SURFACE_LANES_H_
#define RATION_CORE_SURFACE_LANES_H_

#include <cstdint>
#include <mutex>
#include <vector>

#include "core/base/directory.h"
#include "core/base/sync.h"
#include "core/base/thread_slot.h"
#include "core/surface/lane.h"
#include "ration/statistics.h"

namespace ration::internal {

class Lanes;

// All the Lanes of one limiter. A thread's first call gives it a lane on every
// surface, so that no later anonymous request has to allocate.
struct LaneRegistry {
  Mutex mutex;  // Guards the rest, and excludes the writers of every Lanes.
  std::vector<Lanes*> members;
  std::uint32_t lanes_wanted = 0;
};

// One surface's lanes, by thread slot. Thread-safe.
class Lanes {
 public:
  // The use of a lane for one call. A thread that has none of its own, because
  // it is exiting or memory ran out, takes turns on a spare one. That lock
  // comes before all others, so a thread holds one Lease at a time.
  class Lease {
   public:
    explicit Lease(Lanes& lanes) : lane_(lanes.Own()) {
      if (lane_ == nullptr) [[unlikely]] {
        Obtain(lanes);
      }
    }

    Lane& operator*() const { return *lane_; }
    Lane* operator->() const { return lane_; }

   private:
    [[gnu::noinline]] void Obtain(Lanes& lanes);

    Lane* lane_;
    std::unique_lock<Mutex> spare_lock_;
  };

  // `registry` must outlive this.
  explicit Lanes(LaneRegistry& registry);
  Lanes(const Lanes&) = delete;
  Lanes& operator=(const Lanes&) = delete;
  ~Lanes();

  // The calling thread's lane, or null if it has none yet.
  [[gnu::always_inline]] Lane* Own() const {
    const std::uint32_t slot = this_thread_slot;
    if (slot >= lanes_.size()) [[unlikely]] {
      return nullptr;
    }
    Lane* lane = lanes_[slot];
    if (lane == nullptr) __builtin_unreachable();
    return lane;
  }

  void AddCountsTo(SurfaceStatistics& statistics) const;

 private:
  // As far as memory allows.
  void GrowTo(std::uint32_t count);

  Directory<Lane> lanes_;
  LaneRegistry& registry_;
  Mutex spare_mutex_;
  Lane spare_;
};

}  // namespace ration::internal

#endif  // RATION_CORE_SURFACE_LANES_H_
