#include "proof/model/call.h"

#include <type_traits>

namespace ration::proof {
namespace {

template <typename Part>
void Append(std::string& text, const Part& part) {
  if constexpr (std::is_integral_v<Part>) {
    text += std::to_string(part);
  } else {
    text += part;
  }
}

// absl::StrCat does not take std::string_view in every release.
template <typename... Parts>
std::string Join(const Parts&... parts) {
  std::string text;
  (Append(text, parts), ...);
  return text;
}

std::string Spell(const std::optional<std::int64_t>& count) {
  return count ? Join(*count) : "none";
}

std::string Spell(const Limit& limit) {
  return Join(limit.tokens, "/", limit.per.count(), "ns burst ",
              limit.effective_burst());
}

std::string Spell(const std::vector<Limit>& limits) {
  std::string text;
  for (const Limit& limit : limits) {
    text += (text.empty() ? "" : ", ") + Spell(limit);
  }
  return Join("[", text, "]");
}

std::string Spell(const Caller& caller) {
  if (caller.anonymous()) return "anonymous";
  constexpr std::size_t kShown = 24;
  return Join(ToString(caller.kind), ":",
              EscapeName(caller.name.substr(0, kShown)),
              caller.name.size() > kShown ? Join("+", caller.name.size()) : "");
}

std::string Spell(PartitionKind kind, const Tiers& tiers) {
  std::string text;
  for (const auto& [name, tier] : tiers) {
    text += Join(" ", Spell(Caller{kind, name}), "=",
                 tier.exempt ? "exempt"
                             : Join(Spell(tier.caller), "/",
                                    Spell(tier.max_in_flight_per_caller)));
  }
  return text;
}

std::string Spell(const Answer& answer) {
  return Join(
      answer.admitted ? "admitted " : "refused ", ToString(answer.reason), " ",
      answer.limit_name, " retry ",
      answer.retry_after.value_or(Duration()).count(), " remaining ",
      answer.remaining, " ", answer.quota ? proof::ToString(*answer.quota) : "",
      answer.anonymous ? " anonymous" : "",
      answer.overflowed ? " overflowed" : "", answer.permit ? " permit" : "");
}

std::string Spell(const SurfaceStatistics& statistics) {
  std::string text;
  for (const Outcomes& outcomes : statistics.by_kind) {
    text += Join("{", proof::ToString(outcomes), "} ");
  }
  return Join(text, "overflow ", statistics.overflow_requests, " identities ",
              statistics.identities, " in flight ", statistics.in_flight,
              " waiting ", statistics.waiting);
}

std::string Spell(const Balance& balance) {
  return Join(balance.tokens, " full in ", balance.until_full.count(),
              " total ", Spell(balance.total_tokens), " in flight ",
              balance.in_flight, " waiting ", balance.waiting);
}

std::string Spell(const Call& call, const Result& result) {
  const std::string ticket = Join(" #", call.ticket);
  const std::string spending = Join(" ", Spell(call.caller), " ", call.tokens);
  const std::string answer = result.answer ? Spell(*result.answer) : "nothing";
  switch (call.op) {
    case Op::kTry:
      return Join("try", ticket, spending, " -> ", answer);
    case Op::kReserve:
      return Join("reserve", ticket, spending, " within ", call.time.count());
    case Op::kPoll:
      return Join("poll", ticket, " -> ", answer);
    case Op::kDelay:
      return Join("delay", ticket, " -> ", result.delay.count());
    case Op::kCancel:
      return Join("cancel", ticket);
    case Op::kDrop:
      return Join("drop", ticket);
    case Op::kRefund:
      return Join("refund", ticket, spending, " -> ", result.refunded);
    case Op::kCharge:
      return Join("charge", spending);
    case Op::kReset:
      return Join("reset ", Spell(call.caller));
    case Op::kPeek:
      return Join("peek ", Spell(call.caller), " -> ", Spell(result.balance));
    case Op::kSetClock:
      return Join("clock ", call.time.count());
    case Op::kReconfigure:
      return Join("reconfigure ", proof::ToString(*call.config));
    case Op::kStatistics:
      return Join("statistics -> ", Spell(*result.statistics));
    case Op::kMostDepleted:
      break;
  }
  std::string text = Join("most depleted ", call.tokens, " ->");
  for (const auto& [key, quota] : result.depleted) {
    text += Join(" ", key, " ", proof::ToString(quota));
  }
  return text;
}

}  // namespace

std::string ToString(const SurfaceConfig& config) {
  return Join("caller ", Spell(config.caller), " anonymous ",
              Spell(config.anonymous), " total ", Spell(config.total),
              " share ", config.anonymous_percent, "% in flight ",
              Spell(config.max_in_flight), "/",
              Spell(config.max_in_flight_per_caller), " waiting ",
              config.max_waiting, "/", config.max_waiting_per_caller, " cap ",
              config.max_partitions, config.shadow ? " shadow" : "",
              Spell(PartitionKind::kClient, config.clients),
              Spell(PartitionKind::kProfile, config.profiles));
}

std::string ToString(const Quota& quota) {
  return Join("(", quota.remaining, " of ", Spell(quota.limit), ", next in ",
              quota.until_next_token.count(), ", full in ",
              quota.until_full.count(), ")");
}

std::string ToString(const Outcomes& outcomes) {
  std::string text = Join("admitted ", outcomes.admitted);
  for (const Reason reason : kReasons) {
    if (outcomes.refused(reason) + outcomes.shadowed(reason) == 0) continue;
    text += Join(" ", ToString(reason), " ", outcomes.refused(reason), "+",
                 outcomes.shadowed(reason));
  }
  return text;
}

std::string ToString(const Call& call, const Result& result) {
  return Join("thread ", call.thread, ": ", Spell(call, result),
              result.ok ? "" : " (failed)",
              result.overflowed ? " (overflow)" : "");
}

}  // namespace ration::proof
