#include "core/store/extension.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

namespace ration::internal {

Extension* Extension::Construct(void* memory, std::size_t buckets) {
  auto* extension = new (memory) Extension;
  extension->room_ = static_cast<std::uint8_t>(buckets);
  std::uninitialized_value_construct_n(extension->own_room(), buckets);
  return extension;
}

void Extension::AwaitLock() {
  Backoff backoff;
  do {
    backoff.Pause();
  } while (!try_lock());
}

Extension* ExtensionPool::Take(std::size_t buckets) {
  std::unique_lock lock(mutex_);
  if (Extension* extension = unused(buckets)) {
    unused(buckets) = extension->link();
    lock.unlock();
    extension->lock();
    extension->plan = 0;
    std::fill_n(extension->own_room(), extension->room_, 0);
    return extension;
  }
  lock.unlock();
  void* memory = arena_.Allocate(BytesFor(buckets));
  if (memory == nullptr) return nullptr;
  const std::size_t room =
      (BytesFor(buckets) - sizeof(Extension)) / sizeof(Ticks);
  return Extension::Construct(memory, std::min(room, kMaxLimitsPerList));
}

bool ExtensionPool::AddAnnex(Extension& extension) {
  Extension* annex = Take(kMaxLimitsPerList);
  if (annex == nullptr) return false;
  std::copy_n(extension.own_room(), extension.room_, annex->own_room());
  extension.set_link(annex);
  extension.has_annex_ = true;
  return true;
}

void ExtensionPool::Recycle(Extension* extension) {
  if (std::exchange(extension->has_annex_, false)) Recycle(extension->link());
  const std::lock_guard lock(mutex_);
  extension->set_link(std::exchange(unused(extension->room_), extension));
  extension->unlock();
}

}  // namespace ration::internal
