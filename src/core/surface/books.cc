#include "core/surface/books.h"

#include <algorithm>
#include <utility>

#include "core/surface/rules.h"

namespace ration::internal {

Refusal Books::Check(const Draw& draw, Nanos now) const {
  Refusal refusal;
  if (draw.anonymous) {
    refusal =
        CheckCaller(policy->anonymous, policy->anonymous.rates,
                    anonymous.data(), anonymous_in_flight, now, draw.tokens);
  }
  refusal = Worse(refusal, CheckTotal(draw.anonymous, draw.tokens, now));
  return refusal || draw.permits == 0 ? refusal : CheckPermit(draw.anonymous);
}

Refusal Books::CheckTotal(bool anonymous_caller, std::uint64_t tokens,
                          Nanos now, bool in_turn) const {
  Refusal refusal = anonymous_caller
                        ? CheckAll(policy->anonymous_total, total.data(), now,
                                   tokens, in_turn ? 0 : owing.tokens)
                        : CheckAll(policy->total, total.data(), now, tokens);
  if (!refusal) return refusal;
  if (refusal.reason == Reason::kCallerRate)
    refusal.reason = Reason::kTotalRate;
  refusal.by_total = true;
  refusal.by_share = policy->HeldToShare(anonymous_caller);
  return refusal;
}

Refusal Books::CheckPermit(bool anonymous_caller) const {
  if (in_flight >= policy->max_in_flight) {
    return {.reason = Reason::kTotalInFlight};
  }
  if (anonymous_caller &&
      anonymous_in_flight >= policy->anonymous_max_in_flight) {
    return {.reason = Reason::kTotalInFlight, .by_share = true};
  }
  return {};
}

bool Books::IsFinal(const Refusal& refusal, bool anonymous_caller) const {
  switch (refusal.reason) {
    case Reason::kNever:
    case Reason::kCallerRate:
    case Reason::kCallerInFlight:
      return !anonymous_caller || open_anonymous == 0;
    default:
      return open_named == 0 && open_anonymous == 0;
  }
}

bool Books::Undercuts(const Draw& draw, Nanos now) const {
  return !draw.anonymous && open_anonymous > 0 &&
         CheckTotal(true, draw.tokens, now);
}

std::int64_t Books::SpareTokens(bool anonymous_caller, Nanos now) const {
  const std::int64_t in_total = TokensInAll(
      anonymous_caller || open_anonymous > 0 ? policy->anonymous_total
                                             : policy->total,
      total.data(), now);
  if (!anonymous_caller) return in_total;
  if (owing.size > 0) return 0;
  return std::min(in_total,
                  TokensInAll(policy->anonymous.rates, anonymous.data(), now));
}

std::int64_t Books::SparePermits(bool anonymous_caller) const {
  const std::int64_t spare = policy->max_in_flight - in_flight;
  if (!anonymous_caller) return spare;
  return std::min(spare, std::min(policy->anonymous_max_in_flight,
                                  policy->anonymous.max_in_flight) -
                             anonymous_in_flight);
}

void Books::Take(const Draw& draw, Nanos now) {
  SpendAll(policy->total, total.data(), now, draw.tokens);
  in_flight += draw.permits;
  if (draw.anonymous) {
    SpendAll(policy->anonymous.rates, anonymous.data(), now, draw.tokens);
    anonymous_in_flight += draw.permits;
  }
}

void Books::GiveBack(const Draw& draw) {
  RestoreAll(policy->total, total.data(), draw.tokens);
  in_flight -= draw.permits;
  if (draw.anonymous) {
    RestoreAll(policy->anonymous.rates, anonymous.data(), draw.tokens);
    anonymous_in_flight -= draw.permits;
  }
}

void Books::Adopt(std::shared_ptr<const Policy> next) {
  const Nanos since = next->anonymous.since;
  anonymous = CarryOver(policy->anonymous.rates, anonymous.data(),
                        next->anonymous.rates, since, anonymous_waiters.tokens);
  total =
      CarryOver(policy->total, total.data(), next->total, since, paid.tokens);
  policy = std::move(next);
}

bool Books::AnonymousQueueIsFull() const {
  return waiting() >= policy->max_waiting ||
         anonymous_waiters.size >= std::min(policy->anonymous_max_waiting,
                                            policy->max_waiting_per_caller);
}

}  // namespace ration::internal
