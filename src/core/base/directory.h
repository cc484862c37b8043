#ifndef RATION_CORE_BASE_DIRECTORY_H_
#define RATION_CORE_BASE_DIRECTORY_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

#include "core/base/sync.h"

namespace ration::internal {

// An append-only list of pointers, which it does not own. Writers must exclude
// each other; readers take no lock.
//
// Each append also fills two cells of the next, larger table, so no append
// copies the whole list. Outgrown tables stay, as a reader may still hold one.
// A cell is written once, before the release store of `size_` or of whatever
// else tells a reader its index.
template <typename T>
class Directory {
 public:
  std::uint32_t size() const { return size_.load(kAcquire); }
  T* operator[](std::size_t index) const {
    return current_.load(kAcquire)[index];
  }

  // Makes sure that one Append can follow. False if memory ran out.
  [[nodiscard]] bool Reserve() {
    const std::size_t level =
        size_.load(kRelaxed) < Capacity(level_) ? level_ : level_ + 1;
    if (!Allocate(level) || !Allocate(level + 1)) return false;
    level_ = level;
    return true;
  }

  void Append(T* item) {
    const std::uint32_t index = size_.load(kRelaxed);
    T** const table = tables_[level_].get();
    T** const next = tables_[level_ + 1].get();
    table[index] = next[index] = item;
    const std::size_t half = Capacity(level_) / 2;
    if (index >= half) next[index - half] = table[index - half];
    current_.store(table, kRelease);
    size_.store(index + 1, kRelease);
  }

  std::size_t bytes() const { return bytes_.load(kRelaxed); }

 private:
  static constexpr std::size_t Capacity(std::size_t level) {
    return std::size_t{4} << level;
  }

  bool Allocate(std::size_t level) {
    if (tables_[level] != nullptr) return true;
    tables_[level].reset(new (std::nothrow) T*[Capacity(level)]);
    if (tables_[level] == nullptr) return false;
    bytes_.fetch_add(Capacity(level) * sizeof(void*), kRelaxed);
    return true;
  }

  Atomic<T**> current_{nullptr};
  Atomic<std::uint32_t> size_{0};
  std::size_t level_ = 0;
  Atomic<std::size_t> bytes_{0};  // A statistic; it orders nothing.
  std::array<std::unique_ptr<T*[]>, 32> tables_;
};

}  // namespace ration::internal

#endif  // RATION_CORE_BASE_DIRECTORY_H_
