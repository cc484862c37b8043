#ifndef RATION_CORE_SURFACE_BOOKS_H_
#define RATION_CORE_SURFACE_BOOKS_H_

#include <cstdint>
#include <memory>

#include "core/bucket/buckets.h"
#include "core/policy/policy.h"
#include "core/store/wait_list.h"

namespace ration::internal {

// What a request, or a batch of them, takes from a surface's Books.
struct Draw {
  bool anonymous;
  std::uint64_t tokens;
  std::int64_t permits;
};

// The state that all callers of a surface share, and the pure rules over it.
// Whatever threads hold in open batches is booked as spent, so the books can be
// stricter than the truth but never more generous.
struct Books {
  // Everything but a named caller's own limits.
  Refusal Check(const Draw& draw, Nanos now) const;
  // Strangers also leave room for what `owing` waits for, unless `in_turn`.
  Refusal CheckTotal(bool anonymous_caller, std::uint64_t tokens, Nanos now,
                     bool in_turn = false) const;
  Refusal CheckPermit(bool anonymous_caller) const;

  // Whether `refusal` would stand if the open batches came back unspent.
  bool IsFinal(const Refusal& refusal, bool anonymous_caller) const;

  // Whether admitting `draw` could leave strangers' open batches outside their
  // share of `total`.
  bool Undercuts(const Draw& draw, Nanos now) const;

  // The most that could be drawn now, without undercutting.
  std::int64_t SpareTokens(bool anonymous_caller, Nanos now) const;
  std::int64_t SparePermits(bool anonymous_caller) const;

  void Take(const Draw& draw, Nanos now);
  void GiveBack(const Draw& draw);

  // Carries the buckets over to a new policy.
  void Adopt(std::shared_ptr<const Policy> next);

  bool AnonymousQueueIsFull() const;
  std::int64_t waiting() const { return std::int64_t{paid.size} + owing.size; }

  int& open_batches(bool anonymous_caller) {
    return anonymous_caller ? open_anonymous : open_named;
  }

  std::shared_ptr<const Policy> policy;
  int open_named = 0;
  int open_anonymous = 0;
  std::int64_t in_flight = 0;
  std::int64_t anonymous_in_flight = 0;
  WaitList anonymous_waiters{};
  // Every waiter of the surface is in one of these. Most have paid `total` in
  // advance. A stranger beyond the share may not put it in debt, and owes it.
  WaitList paid{};
  WaitList owing{};
  Nanos last_paid_turn = 0;  // After this, none in `paid` waits for `total`.
  BucketStates anonymous{};
  BucketStates total{};
};

}  // namespace ration::internal

#endif  // RATION_CORE_SURFACE_BOOKS_H_
