#include "proof/schedule/heap.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

namespace ration::proof::heap {
namespace {

constexpr std::size_t kRegionBytes = std::size_t{16} << 20;
constexpr std::size_t kGrain = alignof(std::max_align_t);
// No pointer, size or count that the core would accept.
constexpr int kPoison = 0xDD;

// Each block has its size in the grain before it.
std::byte memory[kRegions * kRegionBytes];
bool freed[sizeof memory / kGrain];
std::array<std::size_t, kRegions> used;
std::size_t live_blocks = 0;
int current = kSystem;

// Past the end for an address outside the regions.
std::size_t OffsetOf(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) -
         reinterpret_cast<std::uintptr_t>(memory);
}

std::size_t RoundUp(std::size_t size, std::size_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

[[noreturn]] void Die(const char* message) {
  std::fprintf(stderr, "%s\n", message);
  std::abort();
}

void* Allocate(std::size_t size, std::size_t alignment) {
  alignment = std::max(alignment, kGrain);
  size = RoundUp(std::max<std::size_t>(size, 1), alignment);
  if (current == kSystem) return std::aligned_alloc(alignment, size);

  const auto region = static_cast<std::size_t>(current);
  std::byte* const start = memory + region * kRegionBytes;
  std::byte* block = start + used[region] + kGrain;
  block += -reinterpret_cast<std::uintptr_t>(block) % alignment;
  used[region] = static_cast<std::size_t>(block - start) + size;
  if (used[region] > kRegionBytes) Die("a trial allocated too much");
  std::memcpy(block - kGrain, &size, sizeof size);
  std::fill_n(&freed[OffsetOf(block) / kGrain], size / kGrain, false);
  ++live_blocks;
  return block;
}

void Free(void* block) {
  const std::size_t offset = OffsetOf(block);
  if (offset >= sizeof memory) return std::free(block);
  if (IsFreed(block)) Die("a block was freed twice");
  std::size_t size = 0;
  std::memcpy(&size, &memory[offset - kGrain], sizeof size);
  std::memset(&memory[offset], kPoison, size);
  std::fill_n(&freed[offset / kGrain], size / kGrain, true);
  --live_blocks;
}

}  // namespace

int Use(int region) { return std::exchange(current, region); }

bool IsFreed(const void* address) {
  const std::size_t offset = OffsetOf(address);
  return offset < sizeof memory && freed[offset / kGrain];
}

std::size_t Reset() {
  used = {};
  return std::exchange(live_blocks, 0);
}

}  // namespace ration::proof::heap

// The standard library's other forms call these.
void* operator new(std::size_t size, std::align_val_t alignment) {
  void* block =
      ration::proof::heap::Allocate(size, static_cast<std::size_t>(alignment));
  if (block == nullptr) throw std::bad_alloc();
  return block;
}
void* operator new(std::size_t size) {
  return operator new (size, std::align_val_t{1});
}
void operator delete(void* block) noexcept { ration::proof::heap::Free(block); }
void operator delete(void* block, std::size_t) noexcept {
  ration::proof::heap::Free(block);
}
void operator delete(void* block, std::align_val_t) noexcept {
  ration::proof::heap::Free(block);
}
void operator delete(void* block, std::size_t, std::align_val_t) noexcept {
  ration::proof::heap::Free(block);
}
