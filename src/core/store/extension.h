#ifndef RATION_CORE_STORE_EXTENSION_H_
#define RATION_CORE_STORE_EXTENSION_H_

#include <cstddef>
#include <cstdint>

#include "core/base/sync.h"
#include "core/store/wait_list.h"
#include "ration/internal/verdict.h"

namespace ration::internal {

// What does not fit a compact partition. Unlike the partition it never moves,
// so a permit can point to it. Guarded by the partition's lock, except for
// ReturnPermit.
class alignas(Ticks) Extension {
 public:
  static constexpr std::size_t Bytes(std::size_t buckets) {
    return sizeof(Extension) + buckets * sizeof(Ticks);
  }

  // With full buckets, in `Bytes(buckets)` of memory.
  static Extension* Construct(void* memory, std::size_t buckets);

  std::size_t buckets() const { return buckets_; }
  Ticks* full_at() { return full_at_; }

  // A return is a release and counting an acquire, so whoever finds none in
  // flight may free this.
  void TakePermit() { ++permits_taken_; }
  void ReturnPermit() { permits_returned_.fetch_add(1, kRelease); }
  std::int64_t in_flight() const {
    return permits_taken_ - permits_returned_.load(kAcquire);
  }

  bool idle() const { return waiters.size == 0 && in_flight() == 0; }

  WaitList waiters;
  std::uint32_t plan = 0;

 private:
  friend class ExtensionHeap;

  Ticks* own_room() { return reinterpret_cast<Ticks*>(this + 1); }

  // How many buckets fit behind this, and how many `full_at_` has. Where a
  // change of limits has made that more, they are in a block of their own.
  std::uint16_t own_buckets_ = 0;
  std::uint16_t buckets_ = 0;
  // They wrap, and their difference is still right.
  std::uint32_t permits_taken_ = 0;
  Atomic<std::uint32_t> permits_returned_{0};
  Ticks* full_at_ = nullptr;
};

// Allocates extensions and counts their bytes. Thread-safe.
class ExtensionHeap {
 public:
  // What one with `buckets` adds to bytes(), if it was made with that many.
  static constexpr std::size_t BytesFor(std::size_t buckets) {
    return Extension::Bytes(buckets) + kOverhead;
  }

  // With at least one bucket. Null if memory ran out.
  Extension* New(std::size_t buckets);
  // Adds full buckets up to `buckets`. False if memory ran out.
  bool AddBuckets(Extension& extension, std::size_t buckets);
  void Delete(Extension* extension);

  std::size_t bytes() const { return bytes_.load(kRelaxed); }

 private:
  // What the allocator is taken to add to each block.
  static constexpr std::size_t kOverhead = 16;

  void* Allocate(std::size_t bytes);
  void Free(void* memory, std::size_t bytes);
  void FreeAddedBuckets(Extension& extension);

  // A statistic; it orders nothing.
  alignas(kCacheLine) Atomic<std::size_t> bytes_{0};
};

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_EXTENSION_H_
