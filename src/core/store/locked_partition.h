#ifndef RATION_CORE_STORE_LOCKED_PARTITION_H_
#define RATION_CORE_STORE_LOCKED_PARTITION_H_

#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/base/sync.h"
#include "core/store/extension.h"
#include "core/store/partition.h"

namespace ration::internal {

// Holds one identity's lock, or none, and shows compact and extended partitions
// alike. Changes are written back when it unlocks.
//
// A compact partition's lock is the bit in its control. An extended one's is in
// its Extension, and the partition's own words are left alone, so that they
// stay in every core's cache. To change them, the holder sets the bit as well.
class LockedPartition {
 public:
  LockedPartition() = default;
  LockedPartition(const LockedPartition&) = delete;
  LockedPartition& operator=(const LockedPartition&) = delete;
  ~LockedPartition() { Unlock(); }

  // Null when no lock is held.
  Partition* get() const { return partition_; }

  // Fails if `partition` is in use or has changed since `seen`, which is not
  // free.
  bool TryLock(Partition& partition, Control seen) {
    return Attempt(partition, seen) == Outcome::kLocked;
  }

  // Waits for the lock. Fails if `partition` is free.
  [[gnu::noinline]] bool Lock(Partition& partition);

  // Gives a free partition an identity, and locks it. `extension` is locked, or
  // null.
  void Occupy(Partition& partition, NameShape shape, Partition::NameWords name,
              Extension* extension);

  // Moves the identity to a free partition, whose lock this then holds.
  void MoveTo(Partition& destination);

  void Unlock() {
    if (partition_ == nullptr) return;
    if (extension_ == nullptr) {
      partition_->UnlockCompact(control_.With(Control::kExtended, 0), compact_);
    } else {
      if (writing_) {
        partition_->Unlock(
            control_.With(Control::kExtended, Control::kExtended),
            std::bit_cast<std::uint64_t>(extension_));
      }
      extension_->unlock();
    }
    partition_ = nullptr;
    extension_ = nullptr;
  }

  // Makes the partition free, and so unlocks it.
  void Free(ExtensionPool& pool);

  bool parity() const { return control_.parity(); }
  void set_parity(bool parity);

  // A compact partition has one bucket, whose state must stay within
  // Partition::FitsCompact, plan 0 and nothing outstanding.
  Extension* extension() const { return extension_; }
  std::size_t buckets() const { return extension_ ? extension_->buckets() : 1; }
  Ticks* full_at() { return extension_ ? extension_->full_at() : &compact_; }
  std::uint32_t plan() const { return extension_ ? extension_->plan : 0; }
  bool idle() const { return !extension_ || extension_->idle(); }

  // Makes it extended, with at least `count` buckets; added ones are full.
  // Changes nothing if memory ran out.
  [[nodiscard]] bool Extend(ExtensionPool& pool, std::size_t count) {
    return (extension_ != nullptr && extension_->buckets() >= count) ||
           Enlarge(pool, count);
  }

  // Makes it compact if its first bucket is all there is to keep.
  [[gnu::noinline]] void Shrink(ExtensionPool& pool);

 private:
  enum class Outcome { kLocked, kInUse, kChanged };

  Outcome Attempt(Partition& partition, Control seen) {
    if (seen.locked()) return Outcome::kInUse;
    if (seen.extended()) {
      auto* extension = std::bit_cast<Extension*>(partition.payload());
      PrefetchToWrite(extension);
      // Whether that was a pointer at all.
      if (!partition.Unchanged(seen)) return Outcome::kChanged;
      if (!extension->try_lock()) return Outcome::kInUse;
      // Whether it still leads here.
      if (!partition.Unchanged(seen)) {
        extension->unlock();
        return Outcome::kChanged;
      }
      extension_ = extension;
    } else {
      if (!partition.TryLock(seen)) return Outcome::kChanged;
      compact_ = partition.CompactState(seen);
    }
    partition_ = &partition;
    control_ = seen;
    writing_ = !seen.extended();
    return Outcome::kLocked;
  }

  void BeginWriting();
  void Vacate();
  [[gnu::noinline]] bool Enlarge(ExtensionPool& pool, std::size_t count);

  Partition* partition_ = nullptr;
  Extension* extension_ = nullptr;
  Control control_;
  bool writing_ = false;  // The lock bit of `partition_` is set.
  Ticks compact_ = 0;
};

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_LOCKED_PARTITION_H_
