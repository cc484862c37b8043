// One identity's entry in the store.

#ifndef RATION_CORE_STORE_PARTITION_H_
#define RATION_CORE_STORE_PARTITION_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/base/sync.h"
#include "core/store/arena.h"
#include "core/store/hashed_key.h"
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

// 32 bytes, then the middle of a name longer than 16. A compact partition holds
// the 80-bit state of one bucket itself; an extended one points to the rest.
//
// Invariants:
// - Its address and size never change. It is free or holds one name, and moves
//   between the two only under its shard's mutex.
// - Only the holder of its lock changes one that is not free, and unlocking
//   raises the version. Nobody locks a free one.
// - So a reader may read it without the lock, and trust what it read if
//   `control_` was unlocked before and is the same after.
//
// Every store is a release and every load an acquire. That keeps a writer's
// changes between its locking and unlocking, and a reader's loads between its
// two looks at `control_`, with no fence.
class Partition {
 public:
  using NameBuffer = std::array<char, kMaxNameBytes>;

  static constexpr Ticks kLargestCompactState = (Ticks{1} << 80) - 1;
  static constexpr bool FitsCompact(Ticks state) {
    return state <= kLargestCompactState;
  }

  // A free partition at `memory`, which has `bytes` of room.
  static Partition* Construct(void* memory, std::size_t bytes);

  Control control() const { return Control(control_.load(kAcquire)); }
  bool Unchanged(Control seen) const { return control().bits() == seen.bits(); }

  // The partition was seen to have the shape of `key`, so it has the room.
  bool HasName(const HashedKey& key) const {
    std::uint64_t difference = (head() ^ key.head()) | (tail() ^ key.tail());
    for (std::size_t i = 0; i < key.middle_words(); ++i) {
      difference |= middle(i) ^ key.middle(i);
    }
    return difference == 0;
  }

  Ticks CompactState(Control seen) const {
    return static_cast<Ticks>(seen.bits() & Control::kHighState) << 64 |
           payload();
  }
  std::uint64_t payload() const { return payload_.load(kAcquire); }

  // Succeeds only if nothing has changed since `seen`, which is unlocked.
  bool TryLock(Control seen) {
    std::uint64_t expected = seen.bits();
    return control_.compare_exchange_strong(
        expected, expected | Control::kLocked, kAcquire, kRelaxed);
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

  // Gives a free partition the name of `key`, and locks it.
  // Returns its control without the lock bit.
  Control Occupy(const HashedKey& key);
  // The same for a partition outside any index, whose name nobody reads.
  Control Occupy(NameShape shape);

  // The rest need the partition's lock or its shard's mutex.
  std::string_view Name(NameBuffer& buffer) const;
  NameShape shape() const { return control().shape(); }
  std::uint64_t head() const { return head_.load(kAcquire); }
  std::uint64_t tail() const { return tail_.load(kAcquire); }
  std::size_t middle_words() const { return MiddleWords(SizeOf(shape())); }
  std::uint64_t middle(std::size_t i) const {
    return reinterpret_cast<const Word*>(this + 1)[i].load(kAcquire);
  }

 private:
  using Word = Atomic<std::uint64_t>;

  Word control_{0};
  // The low 64 bits of the state, the Extension, or the next free partition.
  Word payload_{0};
  Word head_{0};
  Word tail_{0};
};

static_assert(sizeof(Partition) == Arena::kUnit);

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_PARTITION_H_
