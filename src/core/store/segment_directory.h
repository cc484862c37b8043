#ifndef RATION_CORE_STORE_SEGMENT_DIRECTORY_H_
#define RATION_CORE_STORE_SEGMENT_DIRECTORY_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/base/sync.h"
#include "core/store/segment.h"

namespace ration::internal {

// Leads from the low bits of a hash to a segment, as in extendible hashing.
// Writers must exclude each other; readers take no lock.
//
// The next, doubled table is filled a little with each change, so that doubling
// is two stores. Outgrown tables stay, as a reader may still hold one. A table
// is published before the mask that reaches its upper half, and a segment is
// constructed before the release store that points to it. A stale reader
// reaches the wrong segment, and misses.
class SegmentDirectory {
 public:
  // Leaves a hash enough other bits to choose a group within the segment.
  static constexpr int kMostDepth = 24;

  SegmentDirectory() = default;
  SegmentDirectory(const SegmentDirectory&) = delete;
  SegmentDirectory& operator=(const SegmentDirectory&) = delete;
  ~SegmentDirectory();

  // An empty stand-in until a segment has been pointed to.
  [[gnu::always_inline]] Segment& For(std::uint64_t hash) const {
    const std::uint64_t mask = mask_.load(kAcquire);
    return *cells_.load(kAcquire)[hash & mask].load(kAcquire);
  }

  // Lets it tell `depth` bits apart, which is at most one more than before.
  // False if memory ran out.
  [[nodiscard]] bool Deepen(int depth);

  // Sends to `segment` every hash whose low `segment.depth` bits are as in
  // `hash`.
  void Point(std::uint64_t hash, Segment& segment);

  std::size_t bytes() const { return bytes_.load(kRelaxed); }

 private:
  using Cell = Atomic<Segment*>;

  std::size_t size() const { return std::size_t{1} << depth_; }
  // Copies up to `count` more cells into the next table. False if there is no
  // memory for one.
  bool PrepareNext(std::size_t count);

  Atomic<std::uint64_t> mask_{0};
  Atomic<Cell*> cells_{&first_cell_};
  Cell first_cell_{&no_segment_};

  alignas(kCacheLine) int depth_ = 0;
  std::size_t prepared_ = 0;
  Atomic<std::size_t> bytes_{0};  // A statistic; it orders nothing.
  std::array<Cell*, kMostDepth + 2> tables_ = {&first_cell_};

  static Segment no_segment_;
};

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_SEGMENT_DIRECTORY_H_
