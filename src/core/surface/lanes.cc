#include "core/surface/lanes.h"

#include <algorithm>
#include <new>

namespace ration::internal {

void Lanes::Lease::Obtain(Lanes& lanes) {
  if (const std::uint32_t slot = ClaimThreadSlot();
      slot != kNoThreadSlot && lanes.Own() == nullptr) {
    LaneRegistry& registry = lanes.registry_;
    const std::lock_guard lock(registry.mutex);
    registry.lanes_wanted = std::max(registry.lanes_wanted, slot + 1);
    for (Lanes* member : registry.members) member->GrowTo(slot + 1);
  }
  lane_ = lanes.Own();
  if (lane_ != nullptr) return;
  spare_lock_ = std::unique_lock(lanes.spare_mutex_);
  lane_ = &lanes.spare_;
}

Lanes::Lanes(LaneRegistry& registry) : registry_(registry) {
  const std::lock_guard lock(registry_.mutex);
  registry_.members.push_back(this);
  GrowTo(registry_.lanes_wanted);
}

Lanes::~Lanes() {
  const std::lock_guard lock(registry_.mutex);
  std::erase(registry_.members, this);
  for (std::uint32_t slot = 0; slot < lanes_.size(); ++slot) {
    delete lanes_[slot];
  }
}

void Lanes::GrowTo(std::uint32_t count) {
  while (lanes_.size() < count && lanes_.Reserve()) {
    Lane* lane = new (std::nothrow) Lane;
    if (lane == nullptr) return;
    lanes_.Append(lane);
  }
}

void Lanes::AddCountsTo(SurfaceStatistics& statistics) const {
  spare_.counters.AddTo(statistics);
  for (std::uint32_t slot = 0; slot < lanes_.size(); ++slot) {
    lanes_[slot]->counters.AddTo(statistics);
  }
}

}  // namespace ration::internal
