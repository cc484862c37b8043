#ifndef RATION_CORE_STORE_NAME_POOL_H_
#define RATION_CORE_STORE_NAME_POOL_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/base/sync.h"
#include "core/store/arena.h"
#include "core/store/hashed_key.h"

namespace ration::internal {

using Word = Atomic<std::uint64_t>;

// One shard's room for long names. Room keeps its size for ever, so a stale
// reader finds wrong words there but never too few. Callers must exclude each
// other.
class NamePool {
 public:
  // Few, since each size keeps what it needed at its own peak.
  static constexpr std::array<std::size_t, 8> kSizes = {32,  48,  64,  96,
                                                        160, 256, 512, 1024};
  static constexpr std::size_t kBlockBytes = 2048;

  // A copy of the long name of `key`, made with release stores. Null if memory
  // ran out.
  Word* Store(Arena& arena, const HashedKey& key);
  // Once no partition points to `name`.
  void Recycle(Word* name, std::size_t size);

  // The most arena that `names` names of up to `size` bytes can come to take.
  static std::uint64_t MostBytes(std::uint64_t names, std::size_t size);

 private:
  // Linked through their first words.
  std::array<Word*, kSizes.size()> free_{};
};

static_assert(NamePool::kSizes.back() == kMaxNameBytes);

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_NAME_POOL_H_
