#include "core/store/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <utility>

namespace ration::internal {
namespace {

// Chunks grow from here by half of all before them, so that a small surface
// stays small.
constexpr std::size_t kSmallestChunk = 2 * Arena::kLargestAllocation;

std::align_val_t AlignmentFor(std::size_t size) {
  return std::align_val_t{size == Arena::kLargestChunk ? size : kCacheLine};
}

}  // namespace

Arena::~Arena() {
  while (Chunk* chunk = newest_) {
    newest_ = chunk->older;
    ::operator delete(chunk, AlignmentFor(chunk->size));
  }
}

void* Arena::Allocate(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (newest_ == nullptr || newest_->size - used_in_newest_ < bytes) {
    const std::size_t size = bytes_ >= kLargestChunk
                                 ? kLargestChunk
                                 : std::max(bytes_ / 2, kSmallestChunk);
    void* memory = ::operator new(size, AlignmentFor(size), std::nothrow);
    if (memory == nullptr) return nullptr;
    // Spares each lookup in a large table a page walk. Only a hint.
    if (size == kLargestChunk) madvise(memory, size, MADV_HUGEPAGE);
    newest_ = new (memory) Chunk{newest_, size};
    used_in_newest_ = sizeof(Chunk);
    bytes_ += size;
  }
  return reinterpret_cast<std::byte*>(newest_) +
         std::exchange(used_in_newest_, used_in_newest_ + bytes);
}

std::size_t Arena::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

}  // namespace ration::internal
