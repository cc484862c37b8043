#include "core/store/name_pool.h"

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

namespace ration::internal {
namespace {

std::size_t SizeClassFor(std::size_t size) {
  constexpr auto& kSizes = NamePool::kSizes;
  return static_cast<std::size_t>(
      std::lower_bound(kSizes.begin(), kSizes.end(), size) - kSizes.begin());
}

}  // namespace

Word* NamePool::Store(Arena& arena, const HashedKey& key) {
  const std::size_t size_class = SizeClassFor(SizeOf(key.shape()));
  if (free_[size_class] == nullptr) {
    auto* block = static_cast<Word*>(arena.Allocate(kBlockBytes));
    if (block == nullptr) return nullptr;
    std::uninitialized_value_construct_n(block, kBlockBytes / sizeof(Word));
    const std::size_t size = kSizes[size_class];
    for (std::size_t i = kBlockBytes / size; i-- > 0;) {
      Recycle(block + i * size / sizeof(Word), size);
    }
  }
  Word* name = free_[size_class];
  free_[size_class] = std::bit_cast<Word*>(name->load(kRelaxed));

  const std::size_t last = key.words() - 1;
  for (std::size_t i = 0; i < last; ++i) name[i].store(key.word(i), kRelease);
  name[last].store(key.last_word(), kRelease);
  return name;
}

void NamePool::Recycle(Word* name, std::size_t size) {
  name->store(std::bit_cast<std::uint64_t>(
                  std::exchange(free_[SizeClassFor(size)], name)),
              kRelease);
}

std::uint64_t NamePool::MostBytes(std::uint64_t names, std::size_t size) {
  if (size <= kShortName) return 0;
  // The table may have been full of names of each size in turn.
  std::uint64_t blocks = 0;
  for (std::size_t i = 0; i <= SizeClassFor(size); ++i) {
    blocks += names / (kBlockBytes / kSizes[i]) + 1;
  }
  return blocks * kBlockBytes;
}

}  // namespace ration::internal
