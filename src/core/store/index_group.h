#ifndef RATION_CORE_STORE_INDEX_GROUP_H_
#define RATION_CORE_STORE_INDEX_GROUP_H_

#include <array>
#include <cstddef>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "core/base/sync.h"
#include "core/store/arena.h"

namespace ration::internal {

// One cache line of an Index: twelve places, each a Ref with a byte of its
// hash as tag, and a link to a further group for when they run out.
//
// Stores are releases and loads acquires. A Ref is stored before its tag and
// never cleared, so any tag a reader sees has a valid Ref beside it.
class alignas(kCacheLine) IndexGroup {
 public:
  static constexpr int kPlaces = 12;
  static constexpr std::uint32_t kAllPlaces = (1U << kPlaces) - 1;

  struct Tags {
    std::uint64_t low;   // Places 0 to 7.
    std::uint64_t high;  // Places 8 to 11, below the link.

    // A bit for each place that has `tag`.
    std::uint32_t Matching(std::uint8_t tag) const {
#ifdef __SSE2__
      const __m128i all = _mm_set_epi64x(static_cast<std::int64_t>(high),
                                         static_cast<std::int64_t>(low));
      const __m128i wanted =
          _mm_set1_epi32(static_cast<int>(tag * 0x01010101U));
      return static_cast<std::uint32_t>(
                 _mm_movemask_epi8(_mm_cmpeq_epi8(all, wanted))) &
             kAllPlaces;
#else
      const auto in = [tag](std::uint64_t word) {
        constexpr std::uint64_t kLow7 = 0x7F7F7F7F7F7F7F7F;
        const std::uint64_t diff = word ^ (tag * 0x0101010101010101U);
        const std::uint64_t zero = ~(((diff & kLow7) + kLow7) | diff | kLow7);
        // Gathers the top bit of each byte into one byte.
        return static_cast<std::uint32_t>((zero * 0x0002040810204081) >> 56);
      };
      return (in(low) | in(high) << 8) & kAllPlaces;
#endif
    }
    std::uint32_t vacant() const { return Matching(0); }
    std::uint32_t occupied() const { return vacant() ^ kAllPlaces; }
    Ref next() const { return static_cast<Ref>(high >> 32); }
  };

  Tags tags() const {
    return {words_[0].load(kAcquire), words_[1].load(kAcquire)};
  }
  Ref ref(int place) const {
    return refs_[static_cast<std::size_t>(place)].load(kAcquire);
  }

  void Set(int place, std::uint8_t tag, Ref ref) {
    refs_[static_cast<std::size_t>(place)].store(ref, kRelease);
    SetBits(words_[place < 8 ? 0 : 1], place % 8 * 8, 0xFF, tag);
  }
  void Vacate(int place) { Set(place, 0, ref(place)); }
  void Link(Ref next) { SetBits(words_[1], 32, 0xFFFFFFFF, next); }
  void Clear() {
    words_[0].store(0, kRelease);
    words_[1].store(0, kRelease);
  }

 private:
  static void SetBits(Atomic<std::uint64_t>& word, int shift,
                      std::uint64_t mask, std::uint64_t value) {
    word.store((word.load(kRelaxed) & ~(mask << shift)) | value << shift,
               kRelease);
  }

  std::array<Atomic<std::uint64_t>, 2> words_{};
  std::array<Atomic<Ref>, kPlaces> refs_{};
};

static_assert(sizeof(IndexGroup) == kCacheLine);

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_INDEX_GROUP_H_
