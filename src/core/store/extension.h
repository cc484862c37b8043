#ifndef RATION_CORE_STORE_EXTENSION_H_
#define RATION_CORE_STORE_EXTENSION_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/base/sync.h"
#include "core/store/arena.h"
#include "core/store/wait_list.h"
#include "ration/config.h"
#include "ration/internal/verdict.h"

namespace ration::internal {

// What does not fit a compact partition, followed by its buckets' states. Two
// of those fit in its first cache line. It has the lock of its partition, so
// that a request writes that one line, and it never moves, so that a permit can
// point to it.
//
// A thread with a stale pointer may lock it even when it is unused or
// another's. It then finds its partition changed, and touches nothing.
class alignas(Ticks) Extension {
 public:
  static constexpr std::size_t Bytes(std::size_t buckets) {
    return sizeof(Extension) + buckets * sizeof(Ticks);
  }

  // Locked, with full buckets, in `Bytes(buckets)` of memory.
  static Extension* Construct(void* memory, std::size_t buckets);

  // The load can start fetching the line long before a locked instruction
  // could.
  bool try_lock() {
    bool locked = locked_.load(kRelaxed);
    return !locked &&
           locked_.compare_exchange_strong(locked, true, kAcquire, kRelaxed);
  }
  void lock() {
    if (!try_lock()) AwaitLock();
  }
  void unlock() { locked_.store(false, kRelease); }

  // The lock guards all the rest.
  std::size_t buckets() const { return has_annex_ ? kMaxLimitsPerList : room_; }
  Ticks* full_at() { return (has_annex_ ? link() : this)->own_room(); }
  bool idle() const { return waiters.size == 0 && in_flight == 0; }

  [[no_unique_address]] WaitList waiters;
  std::uint32_t plan = 0;
  std::uint32_t in_flight = 0;

 private:
  friend class ExtensionPool;

  [[gnu::noinline]] void AwaitLock();

  Ticks* own_room() { return reinterpret_cast<Ticks*>(this + 1); }
  // Kept in the room of the first bucket, while that is not in use.
  Extension* link() {
    return std::bit_cast<Extension*>(static_cast<std::uint64_t>(*own_room()));
  }
  void set_link(Extension* link) {
    *own_room() = std::bit_cast<std::uint64_t>(link);
  }

  Atomic<bool> locked_{true};
  std::uint8_t room_ = 0;
  // A change of limits has outgrown `room_`, and the states are in link().
  bool has_annex_ = false;
};

static_assert(Extension::Bytes(2) == kCacheLine);

// Hands out extensions of whole cache lines, and reuses them. Thread-safe.
class ExtensionPool {
 public:
  explicit ExtensionPool(Arena& arena) : arena_(arena) {}

  static constexpr std::size_t BytesFor(std::size_t buckets) {
    return (Extension::Bytes(buckets) + kCacheLine - 1) / kCacheLine *
           kCacheLine;
  }

  // Locked, with at least `buckets` full buckets. Null if memory ran out.
  Extension* Take(std::size_t buckets);
  // Adds full buckets, up to the most a list can have. False if memory ran out.
  bool AddAnnex(Extension& extension);
  // For one that is locked, idle, and no partition's any more.
  void Recycle(Extension* extension);

 private:
  static constexpr std::size_t kMostLines = 3;

  Extension*& unused(std::size_t buckets) {
    static_assert(BytesFor(kMaxLimitsPerList) == kMostLines * kCacheLine);
    return unused_[BytesFor(buckets) / kCacheLine - 1];
  }

  Arena& arena_;
  alignas(kCacheLine) Mutex mutex_;
  // By size, and linked. Guarded by `mutex_`.
  std::array<Extension*, kMostLines> unused_{};
};

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_EXTENSION_H_
