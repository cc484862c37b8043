#include "core/store/locked_partition.h"

#include <algorithm>
#include <utility>

namespace ration::internal {

bool LockedPartition::Reallocate(ExtensionHeap& heap, std::size_t count) {
  Extension* larger = heap.New(std::max(count, buckets()));
  if (larger == nullptr) return false;
  std::copy_n(full_at(), buckets(), larger->full_at());
  if (extension_ != nullptr) {
    larger->account = extension_->account;
    larger->plan = extension_->plan;
    heap.Delete(extension_);
  }
  extension_ = larger;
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
