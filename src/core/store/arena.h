#ifndef RATION_CORE_STORE_ARENA_H_
#define RATION_CORE_STORE_ARENA_H_

#include <cstddef>
#include <cstdint>

#include "core/base/directory.h"
#include "core/base/sync.h"

namespace ration::internal {

// A place in an Arena. Half the size of a pointer, so that the index of a large
// table stays in cache.
using Ref = std::uint32_t;
inline constexpr Ref kNoRef = 0;

// Memory that is neither freed nor given another type while the store lives.
// That is what lets a lookup follow a stale Ref with no lock and no fence.
// Thread-safe.
class Arena {
 public:
  // Adding 1 to a Ref moves it this many bytes.
  static constexpr std::size_t kUnit = 32;
  static constexpr std::size_t kLargestAllocation = 4096;
  static constexpr std::size_t kLargestChunk = std::size_t{2} << 20;

  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  // `bytes` is a multiple of kCacheLine. kNoRef if memory ran out.
  Ref Allocate(std::size_t bytes);

  template <typename T>
  T* At(Ref ref) const {
    return reinterpret_cast<T*>(chunks_[ref / kRefsPerChunk] +
                                ref % kRefsPerChunk * kUnit);
  }

  std::size_t bytes() const;

 private:
  static constexpr Ref kRefsPerChunk = kLargestChunk / kUnit;

  Directory<std::byte> chunks_;

  alignas(kCacheLine) mutable Mutex mutex_;
  // Guarded by `mutex_`.
  Ref next_ = kNoRef;
  std::size_t left_in_chunk_ = 0;
  std::size_t chunk_bytes_ = 0;
};

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_ARENA_H_
