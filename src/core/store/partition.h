// One identity's entry in the store.

#ifndef RATION_CORE_STORE_PARTITION_H_
#define RATION_CORE_STORE_PARTITION_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/base/sync.h"
#include "core/store/hashed_key.h"
#include "core/store/name_pool.h"
#include "ration/internal/verdict.h"

namespace ration::internal {

// A partition's first word: its lock, its version, and what its other words
// mean.
class Control {
 public:
  static constexpr std::uint64_t kHighState = 0xFFFF;
  static constexpr std::uint64_t kLocked = 1 << 16;
  static constexpr std::uint64_t kExtended = 1 << 17;
  static constexpr std::uint64_t kParity = 1 << 18;
  static constexpr int kShapeShift = 19;
  static constexpr std::uint64_t kShape = std::uint64_t{0xFFF} << kShapeShift;
  static constexpr std::uint64_t kOneVersion = std::uint64_t{1} << 32;

  Control() = default;
  explicit constexpr Control(std::uint64_t bits) : bits_(bits) {}

  std::uint64_t bits() const { return bits_; }
  NameShape shape() const {
    return static_cast<NameShape>((bits_ & kShape) >> kShapeShift);
  }
  bool free() const { return (bits_ & kShape) == 0; }
  bool locked() const { return (bits_ & kLocked) != 0; }
  bool extended() const { return (bits_ & kExtended) != 0; }
  bool parity() const { return (bits_ & kParity) != 0; }

  // Unlocked, compact, and on the policy of this parity.
  bool ready(bool parity) const {
    return (bits_ & (kLocked | kExtended | kParity)) == (parity ? kParity : 0);
  }

  // The same, with a state that is all in the payload.
  bool ready_and_narrow(bool parity) const {
    return (bits_ & (kLocked | kExtended | kParity | kHighState)) ==
           (parity ? kParity : 0);
  }

  Control With(std::uint64_t field, std::uint64_t value) const {
    return Control((bits_ & ~field) | value);
  }

 private:
  std::uint64_t bits_ = 0;
};

// One slot of the table. A compact partition holds the 80-bit state of one
// bucket itself, and an extended one points to an Extension.
//
// Invariants:
// - It is free or holds one identity, and changes between the two only under
//   its shard's mutex. An identity may move to another slot, with its lock
//   held.
// - One that is not free changes only while its lock bit is set, and clearing
//   that raises the version. Nobody locks a free one.
// - So a reader may read it without the lock, and trust what it read if
//   `control_` was unlocked before and is the same after.
//
// Every store is a release and every load an acquire. That keeps a writer's
// changes between its locking and unlocking, and a reader's loads between its
// two looks at `control_`, with no fence.
class Partition {
 public:
  using NameBuffer = std::array<char, kMaxNameBytes>;

  // A short name itself; or where a long one is, and its hash.
  struct NameWords {
    std::uint64_t head;
    std::uint64_t tail;
  };

  static constexpr Ticks kLargestCompactState = (Ticks{1} << 80) - 1;
  static constexpr bool FitsCompact(Ticks state) {
    return state <= kLargestCompactState;
  }

  Control control() const { return Control(control_.load(kAcquire)); }
  bool Unchanged(Control seen) const { return control().bits() == seen.bits(); }

  // Whether it held `key` when its control was `seen`, which this reads.
  [[gnu::always_inline]] bool Holds(const HashedKey& key, Control& seen) const {
    const Word* name = nullptr;
    do {
      seen = control();
      const NameWords words = name_words();
      if (seen.shape() != key.shape()) [[unlikely]] {
        return false;
      }
      if (!key.is_long()) {
        return ((words.head ^ key.head()) | (words.tail ^ key.tail())) == 0;
      }
      if (words.tail != key.hash()) return false;
      name = std::bit_cast<const Word*>(words.head);
      // A later occupant's word need not be a pointer at all.
    } while (!Unchanged(seen));

    const std::size_t last = key.words() - 1;
    std::uint64_t difference = name[last].load(kAcquire) ^ key.last_word();
#pragma GCC unroll 4
    for (std::size_t i = 0; i < last; ++i) {
      difference |= name[i].load(kAcquire) ^ key.word(i);
    }
    return difference == 0;
  }

  Ticks CompactState(Control seen) const {
    return static_cast<Ticks>(seen.bits() & Control::kHighState) << 64 |
           payload();
  }
  std::uint64_t payload() const { return payload_.load(kAcquire); }

  // Succeeds only if nothing has changed since `seen`, which is unlocked and
  // compact.
  bool TryLock(Control seen) {
    std::uint64_t expected = seen.bits();
    return control_.compare_exchange_strong(
        expected, expected | Control::kLocked, kAcquire, kRelaxed);
  }

  // For whoever holds the lock of its Extension, and so has no rival.
  void MarkLocked(Control control) {
    control_.store(control.bits() | Control::kLocked, kRelease);
  }

  // `control` is without the lock bit.
  void Unlock(Control control, std::uint64_t payload) {
    payload_.store(payload, kRelease);
    control_.store(control.bits() + Control::kOneVersion, kRelease);
  }
  void UnlockCompact(Control control, Ticks state) {
    Unlock(control.With(Control::kHighState,
                        static_cast<std::uint64_t>(state >> 64)),
           static_cast<std::uint64_t>(state));
  }

  // Gives a free partition a name, and locks it. Returns its control without
  // the lock bit.
  Control Occupy(NameShape shape, NameWords name) {
    head_.store(name.head, kRelease);
    tail_.store(name.tail, kRelease);
    const Control occupied = control().With(
        Control::kOneVersion - 1, std::uint64_t{shape} << Control::kShapeShift);
    MarkLocked(occupied);
    return occupied;
  }

  // The rest need the partition's lock or its shard's mutex.
  NameShape shape() const { return control().shape(); }
  NameWords name_words() const {
    return {head_.load(kAcquire), tail_.load(kAcquire)};
  }
  // Null for a short name.
  Word* long_name() const {
    return SizeOf(shape()) > kShortName
               ? std::bit_cast<Word*>(name_words().head)
               : nullptr;
  }
  std::uint64_t Hash(const HashSeed& seed) const {
    const auto [head, tail] = name_words();
    return SizeOf(shape()) > kShortName ? tail
                                        : HashWords(seed, shape(), head, tail);
  }
  std::string_view Name(NameBuffer& buffer) const;

 private:
  Word control_{0};
  Word payload_{0};  // The low 64 bits of the state, or the Extension.
  Word head_{0};
  Word tail_{0};
};

static_assert(sizeof(Partition) == 32);

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_PARTITION_H_
