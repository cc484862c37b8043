// The answer to one request, and the permit that may come with it.
//
// Thread safety: like a std::unique_ptr. Read from many threads at once, or
// move or destroy on any one thread.
// Lifetime: neither refers to the key's strings, and both may outlive their
// limiter. The last permit dropped then frees what was left of its surface.
// Blocking: dropping a permit may take a short internal lock, nothing more.

#ifndef RATION_DECISION_H_
#define RATION_DECISION_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "ration/config.h"
#include "ration/internal/verdict.h"
#include "ration/reason.h"

namespace ration {

namespace internal {
struct Access;
}  // namespace internal

// One place under `max_in_flight` and `max_in_flight_per_caller`, held until
// this is destroyed or released. It stays valid when limits change.
class [[nodiscard]] Permit {
 public:
  Permit() = default;
  Permit(Permit&& other) noexcept : holder_(std::exchange(other.holder_, {})) {}
  Permit& operator=(Permit&& other) noexcept {
    Permit taken(std::move(other));
    std::swap(holder_, taken.holder_);
    return *this;
  }
  ~Permit() { Release(); }

  bool held() const { return holder_.surface != nullptr; }

  // Gives the place back now. Does nothing when none is held.
  void Release() noexcept {
    if (held()) internal::ReleasePermit(std::exchange(holder_, {}));
  }

 private:
  friend class Decision;
  explicit Permit(internal::Holder holder) : holder_(holder) {}

  internal::Holder holder_{};
};

// Where a caller stands against its tightest limit, for quota headers.
struct Quota {
  Limit limit;
  std::int64_t remaining;                     // Whole tokens; at least 0.
  std::chrono::nanoseconds until_next_token;  // 0 when full.
  std::chrono::nanoseconds until_full;
};

// Under an in-flight limit an admitted Decision owns the request's permit.
// Keep it in a variable until the work is done, or move the permit out:
// `if (limiter.TryAcquire(key).admitted())` checks rates, but gives the permit
// back before the work starts. It has no conversion to bool for that reason,
// and it moves but does not copy, so that a permit and a refund exist once.
class [[nodiscard]] Decision {
 public:
  Decision(Decision&& other) noexcept : verdict_(other.Disown()) {}
  Decision& operator=(Decision&& other) noexcept {
    Decision taken(std::move(other));
    std::swap(verdict_, taken.verdict_);
    return *this;
  }
  ~Decision() {
    if (holds_permit()) internal::ReleasePermit(verdict_.holder);
  }

  // Whether to serve the request. Always true in shadow mode.
  [[nodiscard]] bool admitted() const {
    return Has(internal::Verdict::kAdmitted);
  }

  // Why it was refused or, in shadow mode, would have been. Where several
  // limits refuse, the one with the longest wait; a rate before a permit.
  Reason reason() const { return verdict_.reason; }

  // False in shadow mode, where limits must not show to the caller.
  bool enforced() const { return !Has(internal::Verdict::kShadow); }

  // Admitted only because of shadow mode.
  bool shadowed() const { return admitted() && reason() != Reason::kNone; }

  // The setting behind reason(), such as "caller[1]", "total[0]",
  // "anonymous_percent" or "max_in_flight". Empty if there is none.
  std::string limit_name() const;

  // How long until the same request passes, if nobody else spends. Exact with
  // an injected clock, rounded up; with the real clock up to 10 ms longer.
  // Empty when admitted, and for reasons that have no retry time.
  std::optional<std::chrono::nanoseconds> retry_after() const {
    if (verdict_.retry_ns == 0) return std::nullopt;
    return std::chrono::nanoseconds(verdict_.retry_ns);
  }

  // Whole tokens left in the caller's own tightest limit; `total` is not
  // considered. kMaxTokens when admitted with no limit applied. For the
  // anonymous partition it is an estimate while other threads are admitting.
  std::int64_t remaining() const;

  // The same in full. Empty for an exempt caller, and where no bucket was read.
  std::optional<Quota> quota() const;

  // Decided on the anonymous partition, or on the overflow bucket. Both are
  // shared with others, so their quota is not this caller's to see.
  bool anonymous() const { return Has(internal::Verdict::kAnonymous); }
  bool overflowed() const { return Has(internal::Verdict::kOverflow); }

  bool holds_permit() const { return Has(internal::Verdict::kPermit); }

  // Moves the permit out; an empty one if none is held.
  Permit TakePermit() {
    if (!holds_permit()) return {};
    verdict_.flags ^= internal::Verdict::kPermit;
    return Permit(verdict_.holder);
  }

 private:
  friend class Limiter;
  friend struct internal::Access;
  // Left unset, for the limiter to fill in place.
  Decision() {}

  bool Has(internal::Verdict::Flag flag) const {
    return (verdict_.flags & flag) != 0;
  }

  internal::Verdict Disown() {
    const internal::Verdict owned = verdict_;
    if (holds_permit()) verdict_.flags ^= internal::Verdict::kPermit;
    verdict_.charge = 0;
    return owned;
  }

  internal::Verdict verdict_;
};

}  // namespace ration

#endif  // RATION_DECISION_H_
