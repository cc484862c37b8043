#ifndef RATION_CORE_STORE_EXTENSION_H_
#define RATION_CORE_STORE_EXTENSION_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

#include "core/base/sync.h"
#include "core/store/account.h"
#include "ration/internal/verdict.h"

namespace ration::internal {

// What does not fit a compact partition, followed by its buckets' states.
// Guarded by the partition's lock.
struct alignas(Ticks) Extension {
  Account account;
  std::uint32_t plan = 0;
  std::uint32_t buckets = 0;

  Ticks* full_at() { return reinterpret_cast<Ticks*>(this + 1); }

  static constexpr std::size_t Bytes(std::size_t buckets) {
    return sizeof(Extension) + buckets * sizeof(Ticks);
  }

  // With full buckets, in `Bytes(buckets)` of memory.
  static Extension* Construct(void* memory, std::size_t buckets) {
    auto* extension = new (memory) Extension;
    extension->buckets = static_cast<std::uint32_t>(buckets);
    std::uninitialized_value_construct_n(extension->full_at(), buckets);
    return extension;
  }
};

// Allocates extensions and counts their bytes. Thread-safe.
class ExtensionHeap {
 public:
  // What the allocator is taken to add to each block.
  static constexpr std::size_t kOverhead = 16;

  // Null if memory ran out.
  Extension* New(std::size_t buckets) {
    void* memory = ::operator new(Extension::Bytes(buckets), std::nothrow);
    if (memory == nullptr) return nullptr;
    bytes_.fetch_add(Extension::Bytes(buckets) + kOverhead, kRelaxed);
    return Extension::Construct(memory, buckets);
  }

  void Delete(Extension* extension) {
    bytes_.fetch_sub(Extension::Bytes(extension->buckets) + kOverhead,
                     kRelaxed);
    ::operator delete(extension);
  }

  std::size_t bytes() const { return bytes_.load(kRelaxed); }

 private:
  // A statistic; it orders nothing.
  alignas(kCacheLine) Atomic<std::size_t> bytes_{0};
};

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_EXTENSION_H_
