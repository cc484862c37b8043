#ifndef RATION_CORE_STORE_LOCKED_PARTITION_H_
#define RATION_CORE_STORE_LOCKED_PARTITION_H_

#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/base/sync.h"
#include "core/store/extension.h"
#include "core/store/partition.h"

namespace ration::internal {

// Holds one partition's lock, or none, and shows compact and extended
// partitions alike. Changes are written back when it unlocks.
class LockedPartition {
 public:
  LockedPartition() = default;
  LockedPartition(const LockedPartition&) = delete;
  LockedPartition& operator=(const LockedPartition&) = delete;
  ~LockedPartition() { Unlock(); }

  // Null when no lock is held.
  Partition* get() const { return partition_; }

  // Fails if `partition` has changed since `seen`, which is not free.
  bool TryLock(Partition& partition, Control seen) {
    if (seen.locked()) return false;
    if (seen.extended()) {
      // Overlaps its cache miss with that of the lock.
      PrefetchToWrite(ToExtension(partition.payload()));
    }
    if (!partition.TryLock(seen)) return false;
    partition_ = &partition;
    control_ = seen;
    if (seen.extended()) {
      extension_ = ToExtension(partition.payload());
    } else {
      extension_ = nullptr;
      compact_ = partition.CompactState(seen);
    }
    return true;
  }

  // Waits for the lock. Fails if `partition` is free.
  [[gnu::noinline]] bool Lock(Partition& partition) {
    for (Backoff backoff;; backoff.Pause()) {
      const Control seen = partition.control();
      if (seen.free()) return false;
      if (TryLock(partition, seen)) return true;
    }
  }

  // Gives a free partition an identity, and locks it. `extension` may be null.
  void Occupy(Partition& partition, NameShape shape, Partition::NameWords name,
              Extension* extension) {
    partition_ = &partition;
    control_ = partition.Occupy(shape, name);
    extension_ = extension;
    compact_ = 0;
  }

  // Moves the identity to a free partition, whose lock this then holds.
  void MoveTo(Partition& destination) {
    const bool kept_parity = parity();
    const Control moved =
        destination.Occupy(control_.shape(), partition_->name_words());
    Vacate();
    partition_ = &destination;
    control_ = moved;
    set_parity(kept_parity);
  }

  void Unlock() {
    if (partition_ == nullptr) return;
    if (extension_ == nullptr) {
      partition_->UnlockCompact(control_.With(Control::kExtended, 0), compact_);
    } else {
      partition_->Unlock(control_.With(Control::kExtended, Control::kExtended),
                         reinterpret_cast<std::uintptr_t>(extension_));
    }
    partition_ = nullptr;
    extension_ = nullptr;
  }

  // Makes the partition free, and so unlocks it.
  void Free(ExtensionHeap& heap) {
    if (extension_ != nullptr) heap.Delete(extension_);
    Vacate();
    partition_ = nullptr;
    extension_ = nullptr;
  }

  bool parity() const { return control_.parity(); }
  void set_parity(bool parity) {
    control_ = control_.With(Control::kParity, parity ? Control::kParity : 0);
  }

  // A compact partition has one bucket, whose state must stay within
  // Partition::FitsCompact, plan 0 and nothing outstanding.
  Extension* extension() const { return extension_; }
  std::size_t buckets() const { return extension_ ? extension_->buckets() : 1; }
  Ticks* full_at() { return extension_ ? extension_->full_at() : &compact_; }
  std::uint32_t plan() const { return extension_ ? extension_->plan : 0; }
  bool idle() const { return !extension_ || extension_->idle(); }

  // Makes it extended, with at least `count` buckets; added ones are full.
  // Changes nothing if memory ran out.
  [[nodiscard]] bool Extend(ExtensionHeap& heap, std::size_t count) {
    return (extension_ != nullptr && extension_->buckets() >= count) ||
           Enlarge(heap, count);
  }

  // Makes it compact if its first bucket is all there is to keep.
  [[gnu::noinline]] void Shrink(ExtensionHeap& heap);

 private:
  static Extension* ToExtension(std::uint64_t payload) {
    return std::bit_cast<Extension*>(payload);
  }

  void Vacate() {
    partition_->Unlock(control_.With(Control::kOneVersion - 1, 0), 0);
  }
  [[gnu::noinline]] bool Enlarge(ExtensionHeap& heap, std::size_t count);

  Partition* partition_ = nullptr;
  Extension* extension_ = nullptr;
  Control control_;
  Ticks compact_ = 0;
};

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_LOCKED_PARTITION_H_
