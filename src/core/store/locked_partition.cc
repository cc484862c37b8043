#include "core/store/locked_partition.h"

#include <utility>

namespace ration::internal {

bool LockedPartition::Lock(Partition& partition) {
  for (Backoff backoff;;) {
    const Control seen = partition.control();
    if (seen.free()) return false;
    const Outcome outcome = Attempt(partition, seen);
    if (outcome == Outcome::kLocked) return true;
    if (outcome == Outcome::kInUse) backoff.Pause();
  }
}

void LockedPartition::Occupy(Partition& partition, NameShape shape,
                             Partition::NameWords name, Extension* extension) {
  partition_ = &partition;
  control_ = partition.Occupy(shape, name);
  writing_ = true;
  extension_ = extension;
  compact_ = 0;
}

void LockedPartition::MoveTo(Partition& destination) {
  const Control moved =
      destination.Occupy(control_.shape(), partition_->name_words());
  Vacate();
  partition_ = &destination;
  control_ = moved.With(Control::kParity, control_.bits() & Control::kParity);
}

void LockedPartition::Free(ExtensionPool& pool) {
  Vacate();
  partition_ = nullptr;
  if (extension_ != nullptr) pool.Recycle(std::exchange(extension_, nullptr));
}

void LockedPartition::set_parity(bool parity) {
  BeginWriting();
  control_ = control_.With(Control::kParity, parity ? Control::kParity : 0);
}

void LockedPartition::Shrink(ExtensionPool& pool) {
  if (extension_ == nullptr || plan() != 0 || !idle() ||
      !Partition::FitsCompact(*full_at())) {
    return;
  }
  BeginWriting();
  compact_ = *full_at();
  pool.Recycle(std::exchange(extension_, nullptr));
}

void LockedPartition::BeginWriting() {
  if (!std::exchange(writing_, true)) partition_->MarkLocked(control_);
}

void LockedPartition::Vacate() {
  BeginWriting();
  partition_->Unlock(control_.With(Control::kOneVersion - 1, 0), 0);
}

bool LockedPartition::Enlarge(ExtensionPool& pool, std::size_t count) {
  if (extension_ != nullptr) return pool.AddAnnex(*extension_);
  extension_ = pool.Take(count);
  if (extension_ == nullptr) return false;
  *extension_->full_at() = compact_;
  return true;
}

}  // namespace ration::internal
