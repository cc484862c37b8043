#include "proof/model/rig.h"

#include <utility>

namespace ration::proof {
namespace {

Config ConfigOf(const SurfaceConfig& surface) {
  return {.surfaces = {{"api", surface}}};
}

Answer AnswerOf(const Decision& decision) {
  return {
      decision.admitted(),    decision.reason(),     decision.limit_name(),
      decision.retry_after(), decision.remaining(),  decision.quota(),
      decision.anonymous(),   decision.overflowed(), decision.holds_permit()};
}

}  // namespace

Rig::Rig(const SurfaceConfig& config, std::shared_ptr<Clock> clock,
         std::function<void(Duration)> set_clock, int tickets)
    : set_clock_(std::move(set_clock)),
      limiter_(Limiter::Create(ConfigOf(config), {.clock = std::move(clock)})
                   .value()),
      api_(limiter_->surface("api").value()),
      capped_(IsCapped(config)),
      tickets_(static_cast<std::size_t>(tickets)) {}

PartitionKey Rig::KeyOf(const Caller& caller) const {
  const std::string_view name = caller.name;
  return caller.kind == PartitionKind::kClient ? KeyFor(api_, name, {})
                                               : KeyFor(api_, {}, name);
}

Rig::Ticket& Rig::TicketOf(const Call& call) {
  return tickets_.at(static_cast<std::size_t>(call.ticket));
}

Result Rig::Run(const Call& call) {
  Result result;
  Ticket& ticket = TicketOf(call);
  const PartitionKey key = KeyOf(call.caller);
  const auto keep = [&](auto status_or, auto& place) {
    result.ok = status_or.ok();
    if (result.ok) place = *std::move(status_or);
  };
  switch (call.op) {
    case Op::kTry:
      ticket.decision = limiter_->TryAcquire(key, call.tokens);
      result.answer = AnswerOf(*ticket.decision);
      result.overflowed = result.answer->overflowed;
      break;
    case Op::kReserve:
      ticket.reservation = limiter_->Reserve(key, call.time, call.tokens);
      break;
    case Op::kPoll:
      if (std::optional<Decision> decision = ticket.reservation->Poll()) {
        result.answer = AnswerOf(*decision);
        if (!ticket.decision) ticket.decision = std::move(decision);
      }
      break;
    case Op::kDelay:
      result.delay = ticket.reservation->delay();
      break;
    case Op::kCancel:
      ticket.reservation->Cancel();
      break;
    case Op::kDrop:
      ticket.reservation.reset();
      ticket.decision.reset();
      break;
    case Op::kRefund:
      keep(limiter_->Refund(key, *ticket.decision, call.tokens),
           result.refunded);
      break;
    case Op::kCharge:
      result.ok = limiter_->Charge(key, call.tokens).ok();
      break;
    case Op::kReset:
      result.ok = limiter_->Reset(key).ok();
      break;
    case Op::kPeek:
      keep(limiter_->Peek(key), result.balance);
      break;
    case Op::kSetClock:
      set_clock_(call.time);
      break;
    case Op::kReconfigure:
      result.ok = limiter_->Reconfigure(ConfigOf(*call.config)).ok();
      break;
    case Op::kStatistics:
      result.statistics = limiter_->Statistics(api_);
      break;
    case Op::kMostDepleted:
      keep(limiter_->MostDepleted(api_, call.tokens), result.depleted);
      break;
  }
  return result;
}

// Looking calls in every batch, so it is done only where the cap is in reach.
Result Rig::RunAlone(const Call& call) {
  if (call.op == Op::kReconfigure) capped_ |= IsCapped(*call.config);
  if (!capped_ || call.caller.anonymous()) return Run(call);

  const SurfaceStatistics before = limiter_->Statistics(api_);
  Result result = Run(call);
  if (call.op == Op::kReserve) {
    result.overflowed = TicketOf(call).reservation->delay() == Duration()
                            ? limiter_->Statistics(api_).overflow_requests !=
                                  before.overflow_requests
                            : limiter_->Peek(KeyOf(call.caller))->waiting == 0;
  } else if (call.op == Op::kCharge && result.ok) {
    result.overflowed =
        limiter_->Peek(KeyOf(call.caller))->until_full == Duration();
  }
  result.identities = before.identities;
  return result;
}

}  // namespace ration::proof
