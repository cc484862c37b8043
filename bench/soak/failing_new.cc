#include "failing_new.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace ration::soak {
namespace {
thread_local bool out_of_memory = false;
}  // namespace

OutOfMemory::OutOfMemory() { out_of_memory = true; }
OutOfMemory::~OutOfMemory() { out_of_memory = false; }

}  // namespace ration::soak

// The standard library's other forms call these. Inlined, they would make GCC
// warn that free() is given what came from new.
[[gnu::noinline]] void* operator new(std::size_t size,
                                     std::align_val_t alignment) {
  void* block = nullptr;
  if (ration::soak::out_of_memory ||
      posix_memalign(&block, static_cast<std::size_t>(alignment),
                     std::max<std::size_t>(size, 1)) != 0) {
    throw std::bad_alloc();
  }
  return block;
}
[[gnu::noinline]] void* operator new(std::size_t size) {
  return operator new (size, std::align_val_t{alignof(std::max_align_t)});
}
[[gnu::noinline]] void operator delete(void* block) noexcept {
  std::free(block);
}
[[gnu::noinline]] void operator delete(void* block, std::size_t) noexcept {
  std::free(block);
}
[[gnu::noinline]] void operator delete(void* block, std::align_val_t) noexcept {
  std::free(block);
}
[[gnu::noinline]] void operator delete(void* block, std::size_t,
                                       std::align_val_t) noexcept {
  std::free(block);
}
