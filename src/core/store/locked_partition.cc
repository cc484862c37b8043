#include "core/store/locked_partition.h"

#include <utility>

namespace ration::internal {

bool LockedPartition::Enlarge(ExtensionHeap& heap, std::size_t count) {
  if (extension_ != nullptr) return heap.AddBuckets(*extension_, count);
  extension_ = heap.New(count);
  if (extension_ == nullptr) return false;
  *extension_->full_at() = compact_;
  return true;
}

void LockedPartition::Shrink(ExtensionHeap& heap) {
  if (extension_ == nullptr || plan() != 0 || !idle() ||
      !Partition::FitsCompact(*full_at())) {
    return;
  }
  compact_ = *full_at();
  heap.Delete(std::exchange(extension_, nullptr));
}

}  // namespace ration::internal
