#include "core/store/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <limits>
#include <new>
#include <utility>

namespace ration::internal {
namespace {

// Chunks double from 16 KiB, so that a small surface stays small.
std::size_t ChunkSize(std::uint32_t chunk) {
  return std::min(std::size_t{16384} << std::min(chunk, 16U),
                  Arena::kLargestChunk);
}

std::align_val_t ChunkAlignment(std::uint32_t chunk) {
  return std::align_val_t{ChunkSize(chunk) == Arena::kLargestChunk
                              ? Arena::kLargestChunk
                              : kCacheLine};
}

}  // namespace

Arena::~Arena() {
  for (std::uint32_t chunk = 0; chunk < chunks_.size(); ++chunk) {
    ::operator delete(chunks_[chunk], ChunkAlignment(chunk));
  }
}

Ref Arena::Allocate(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (left_in_chunk_ < bytes) {
    const std::uint32_t chunk = chunks_.size();
    if (chunk == std::numeric_limits<Ref>::max() / kRefsPerChunk ||
        !chunks_.Reserve()) {
      return kNoRef;
    }
    const std::size_t size = ChunkSize(chunk);
    void* memory = ::operator new(size, ChunkAlignment(chunk), std::nothrow);
    if (memory == nullptr) return kNoRef;
    // Spares each lookup in a large table a page walk. Only a hint.
    if (size == kLargestChunk) madvise(memory, size, MADV_HUGEPAGE);
    chunks_.Append(static_cast<std::byte*>(memory));
    chunk_bytes_ += size;

    // The very first place would be kNoRef.
    const std::size_t skipped = chunk == 0 ? kCacheLine : 0;
    next_ = static_cast<Ref>(chunk * kRefsPerChunk + skipped / kUnit);
    left_in_chunk_ = size - skipped;
  }
  left_in_chunk_ -= bytes;
  return std::exchange(next_, static_cast<Ref>(next_ + bytes / kUnit));
}

std::size_t Arena::bytes() const {
  const std::lock_guard lock(mutex_);
  return chunk_bytes_ + chunks_.bytes();
}

}  // namespace ration::internal
