#ifndef RATION_CORE_SURFACE_BATCH_H_
#define RATION_CORE_SURFACE_BATCH_H_

#include <cstdint>
#include <optional>

#include "core/base/sync.h"
#include "core/bucket/bucket.h"
#include "core/surface/books.h"

namespace ration::internal {

// Tokens and permits that one thread has drawn ahead, so that admitting touches
// no shared cache line. Only that thread opens it and takes from it; any thread
// may close it, under the mutex of the Commons.
//
// It is one word, so tokens and a permit are taken together or not at all, and
// closing never waits for its owner. Changes are acquire-release so that work
// done under a permit happens before the next use of that permit.
class Batch {
 public:
  static constexpr std::uint64_t kMostTokens = 0xFFFFFFFF;

  // Takes `tokens` and perhaps a permit. Returns the tokens left, or -1 if it
  // cannot.
  [[gnu::always_inline]] std::int64_t Take(std::uint64_t tokens, bool permit) {
    std::int64_t word = word_.load(kRelaxed);
    if (static_cast<std::uint32_t>(word) < tokens) [[unlikely]] {
      return -1;
    }
    const std::int64_t left =
        word - static_cast<std::int64_t>(tokens) - (permit ? kOnePermit : 0);
    if (left < 0 || !word_.compare_exchange_strong(word, left, kAcquireRelease,
                                                   kRelaxed)) [[unlikely]] {
      return -1;
    }
    return static_cast<std::uint32_t>(left);
  }

  // Fails if the batch is closed.
  bool PutPermit() {
    std::int64_t word = word_.load(kRelaxed);
    return word != kClosed &&
           word_.compare_exchange_strong(word, word + kOnePermit,
                                         kAcquireRelease, kRelaxed);
  }

  void Open(const Draw& draw) {
    anonymous_ = draw.anonymous;
    word_.store(
        draw.permits * kOnePermit + static_cast<std::int64_t>(draw.tokens),
        kRelease);
  }

  // What was left, if it was open.
  std::optional<Draw> Close() {
    if (word_.load(kRelaxed) == kClosed) return std::nullopt;
    const std::int64_t word = word_.exchange(kClosed, kAcquireRelease);
    return Draw{anonymous_, static_cast<std::uint32_t>(word),
                word / kOnePermit};
  }

  // For its owner alone. Its tokens are good only while the clock reads `time`.
  Nanos time = -1;
  std::uint64_t appetite = 0;

  // Guarded by the mutex of the Commons, which lists the batches it has opened.
  Batch* next = nullptr;
  bool listed = false;

 private:
  // The word is permits above 32 bits of tokens. Closed, it is a permit short.
  static constexpr std::int64_t kOnePermit = kMostTokens + 1;
  static constexpr std::int64_t kClosed = -kOnePermit;

  bool anonymous_ = false;  // Guarded like `next`.
  Atomic<std::int64_t> word_{kClosed};
};

}  // namespace ration::internal

#endif  // RATION_CORE_SURFACE_BATCH_H_
