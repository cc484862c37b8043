#ifndef RATION_CORE_STORE_ARENA_H_
#define RATION_CORE_STORE_ARENA_H_

#include <cstddef>

#include "core/base/sync.h"

namespace ration::internal {

// Memory that is neither freed nor given another type while the store lives.
// That is what lets a lookup follow a stale pointer with no lock and no fence.
// Thread-safe.
class Arena {
 public:
  static constexpr std::size_t kLargestAllocation = 8192;
  static constexpr std::size_t kLargestChunk = std::size_t{2} << 20;

  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  // `bytes` is a multiple of kCacheLine. Null if memory ran out.
  void* Allocate(std::size_t bytes);

  std::size_t bytes() const;

 private:
  struct alignas(kCacheLine) Chunk {
    Chunk* older;
    std::size_t size;
  };

  alignas(kCacheLine) mutable Mutex mutex_;  // Guards the rest.
  Chunk* newest_ = nullptr;
  std::size_t used_in_newest_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_ARENA_H_
