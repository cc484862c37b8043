// Not part of the API. The raw numbers inside a Decision, kept undivided so
// that a request pays only for the figures it asks for.

#ifndef RATION_INTERNAL_VERDICT_H_
#define RATION_INTERNAL_VERDICT_H_

#include <cstdint>

#include "ration/reason.h"

namespace ration {
class PartitionKey;
}  // namespace ration

namespace ration::internal {

class Extension;
class SurfaceState;

// Time and tokens in one exact unit, whose size depends on the Rate.
__extension__ using Ticks = __int128;

// A limit in lowest terms: `tokens / per` is `ticks_per_ns / ticks_per_token`.
struct Rate {
  std::uint64_t ticks_per_ns;
  std::uint64_t ticks_per_token;
  std::uint64_t burst;
  std::uint64_t common_factor;  // Restores `tokens` and `per` as configured.

  friend bool operator==(const Rate&, const Rate&) = default;
};

// A permit's claim. `extension` is null for the anonymous partition.
struct Holder {
  SurfaceState* surface;
  Extension* extension;
};

struct Verdict {
  enum Flag : std::uint8_t {
    kAdmitted = 1,   // Even with a `reason`, in shadow mode.
    kPermit = 2,     // Owns a permit, to be returned through `holder`.
    kOverflow = 4,   // Decided on the overflow bucket.
    kAnonymous = 8,  // Decided on the anonymous partition.
    kShare = 16,     // Refused by strangers' share of the limit.
    kTotal = 32,     // Refused by `total`.
    kShared = 64,    // Decided by the shared store.
    kShadow = 128,   // Decided in shadow mode.
  };

  // What the caller's tightest limit holds after the request; negative in debt.
  Ticks balance;
  Rate rate;  // That limit, or all zero where none applied.
  Holder holder;
  std::uint64_t charge;       // Tokens that can still be refunded.
  std::int64_t retry_ns;      // 0 for no retry time.
  std::uint32_t fingerprint;  // Of a named key, to notice a refund to another.
  Reason reason;
  std::uint8_t limit_index;  // Of the limit that refused, in its list.
  std::uint8_t flags;
};

// Separate entry points, so that neither pays for the other's set-up.
void AcquireAnonymous(SurfaceState& surface, std::uint64_t cost, Verdict& out);
void AcquireNamed(const PartitionKey& key, std::uint64_t cost, Verdict& out);

void ReleasePermit(Holder holder) noexcept;

}  // namespace ration::internal

#endif  // RATION_INTERNAL_VERDICT_H_
