#include "proof/model/model.h"

#include <algorithm>
#include <functional>

namespace ration::proof {
namespace {

// No real client has a blank name.
Caller Overflow() { return {PartitionKind::kClient, ""}; }

bool IsIdentity(const Caller& payer) { return !payer.name.empty(); }
bool TooLong(const Caller& caller) {
  return caller.name.size() > kMaxNameBytes;
}

constexpr Duration kNever = Duration::max();

std::vector<ExactBucket> FullBuckets(const std::vector<Limit>& limits) {
  return {limits.begin(), limits.end()};
}

std::int64_t FewestTokens(const std::vector<ExactBucket>& buckets) {
  std::int64_t fewest = kMaxTokens;
  for (const ExactBucket& bucket : buckets) {
    fewest = std::min(fewest, bucket.whole_tokens());
  }
  return fewest;
}

// Until no bucket is in debt, leaving out `behind` tokens that were spent.
Duration TimeUntilPaid(const std::vector<ExactBucket>& buckets, Wide behind) {
  Duration longest{};
  for (const ExactBucket& bucket : buckets) {
    longest = std::max(longest, bucket.TimeToWithin(bucket.burst() + behind));
  }
  return longest;
}

// Until `cost` can be spent without going more than `reach` below full.
Duration WaitFor(const ExactBucket& bucket, std::int64_t reach, Wide cost) {
  if (cost == 0) return {};
  if (cost > reach) return kNever;
  return std::min(bucket.TimeToWithin(reach - cost), kNever - Duration(1));
}

// Pairs old limits with new: equal ones, then by `per`, then in order.
std::vector<ExactBucket> Change(std::vector<ExactBucket> old,
                                const std::vector<Limit>& limits,
                                Wide promised) {
  using Rule = bool (*)(const Limit&, const Limit&);
  const Rule rules[] = {
      [](const Limit& a, const Limit& b) { return a == b; },
      [](const Limit& a, const Limit& b) { return a.per == b.per; },
      [](const Limit&, const Limit&) { return true; }};
  std::vector<ExactBucket> changed = FullBuckets(limits);
  std::vector<bool> paired(changed.size());
  for (const Rule rule : rules) {
    for (std::size_t i = 0; i < changed.size(); ++i) {
      const auto partner =
          std::find_if(old.begin(), old.end(), [&](const ExactBucket& bucket) {
            return rule(bucket.limit(), changed[i].limit());
          });
      if (paired[i] || partner == old.end()) continue;
      changed[i].TakeOver(*partner, promised);
      paired[i] = true;
      old.erase(partner);
    }
  }
  return changed;
}

bool SameQuota(const Quota& a, const Quota& b) {
  return ExactBucket(a.limit).limit() == ExactBucket(b.limit).limit() &&
         a.remaining == b.remaining &&
         a.until_next_token == b.until_next_token &&
         a.until_full == b.until_full;
}

// Keeps the obstacle with the longer wait, or the causes of both.
template <typename Obstacle>
void KeepWorse(Obstacle& worst, Obstacle other) {
  if (other.wait.value_or(Duration()) == Duration()) return;
  if (other.wait > worst.wait) worst = {{}, other.wait};
  if (other.wait == worst.wait) worst.causes.merge(other.causes);
}

template <typename Obstacle>
void AddWait(Obstacle& worst, Duration wait, Reason reason, std::string name) {
  KeepWorse(
      worst,
      {{{wait == kNever ? Reason::kNever : reason, std::move(name)}}, wait});
}

std::string Indexed(const char* list, std::size_t i) {
  return std::string(list) + "[" + std::to_string(i) + "]";
}

}  // namespace

Model::Model(SurfaceConfig config, Calls calls)
    : config_(std::move(config)),
      calls_(calls),
      total_(FullBuckets(config_.total)) {
  for (const Caller& payer : {Caller(), Overflow()}) {
    accounts_.emplace(payer, AccountOf(payer));
  }
}

std::optional<std::string> Model::Step(const Call& call, const Result& result) {
  bool ok = true;
  switch (call.op) {
    case Op::kTry:
      Try(call, result);
      break;
    case Op::kReserve:
      Reserve(call, result);
      break;
    case Op::kPoll:
      Poll(call, result);
      break;
    case Op::kDelay:
      CheckDelay(call, result);
      break;
    case Op::kCancel:
      Cancel(call.ticket);
      break;
    case Op::kDrop:
      Cancel(call.ticket);
      ReturnPermit(tickets_.at(call.ticket));
      tickets_.erase(call.ticket);
      break;
    case Op::kRefund:
      Refund(call, result);
      break;
    case Op::kCharge:
      ok = !TooLong(call.caller);
      if (ok) Charge(call, result);
      break;
    case Op::kReset:
      ok = !TooLong(call.caller);
      if (ok) Reset(call.caller);
      break;
    case Op::kPeek:
      ok = !TooLong(call.caller);
      if (ok) CheckBalance(call.caller, result.balance);
      break;
    case Op::kSetClock:
      SetClock(call.time);
      break;
    case Op::kReconfigure:
      // The one fault that sessions make; the validator has tests of its own.
      ok = !call.config->caller.empty();
      if (ok) Reconfigure(*call.config);
      break;
    case Op::kStatistics:
      CheckStatistics(*result.statistics);
      break;
    case Op::kMostDepleted:
      CheckDepleted(call, result);
      break;
  }
  RequireEqual("success", result.ok, ok);

  // A waiter may go as soon as its tokens are earned, even if a debt follows.
  for (std::size_t i = 0; i < waiters_.size(); ++i) {
    const auto [own, total] = Earned(i);
    waiters_[i].own.earliest = std::min(waiters_[i].own.earliest, own);
    waiters_[i].total.earliest = std::min(waiters_[i].total.earliest, total);
  }
  return fault_;
}

bool Model::HasFirstHalf(const Call& call, const Result& result) const {
  return call.op == Op::kReserve || call.op == Op::kDrop ||
         (call.op == Op::kTry && !call.caller.anonymous() &&
          !result.overflowed && IsCapped(config_));
}

void Model::Begin(const Call& call) {
  if (call.op == Op::kReserve) {
    deadlines_.emplace(call.ticket, now_ + call.time);
  } else if (call.op == Op::kDrop) {
    ReturnCallerPermit(tickets_.at(call.ticket));
  } else {
    accounts_.emplace(call.caller, AccountOf(call.caller));
  }
}

bool Model::Covers(const Call& call) const {
  return call.op != Op::kReserve || call.time == Duration() ||
         !call.caller.anonymous() || config_.anonymous_percent == 100 ||
         !TotalRateObstacle(call.caller, call.tokens).exists();
}

std::string Model::Summary() const {
  std::string text = ToString(config_);
  const auto add = [&](auto... numbers) {
    ((text += " " + std::to_string(numbers)), ...);
  };
  const auto add_buckets = [&](const Buckets& buckets) {
    for (const ExactBucket& bucket : buckets) text += ToString(bucket.quota());
  };
  add_buckets(total_);
  for (const auto& [payer, account] : accounts_) {
    text += payer.name;
    add_buckets(account.buckets);
    add(account.in_flight);
  }
  for (const auto& [ticket, payer, cost, own, total] : waiters_) {
    add(ticket, own.earliest.count(), own.latest.count(),
        total.earliest.count(), total.latest.count());
  }
  for (const auto& [ticket, deadline] : deadlines_) add(deadline.count());
  for (const auto& [number, ticket] : tickets_) {
    if (!ticket.unpolled) continue;
    const Obstacle& obstacle = ticket.unpolled->obstacle;
    add(number, obstacle.wait.value_or(kNever).count());
    for (const auto& [reason, name] : obstacle.causes) text += name + ",";
    add_buckets(ticket.unpolled->buckets);
  }
  for (const Outcomes& outcomes : counts_.by_kind) text += ToString(outcomes);
  return text;
}

// Requests.

void Model::Try(const Call& call, const Result& result) {
  Ticket& ticket = Open(call, result);
  Compare(Decide(call, ticket, FindObstacle(ticket.payer, call.tokens)),
          result.answer);
}

Model::Ticket& Model::Open(const Call& call, const Result& result) {
  return tickets_[call.ticket] = {call.caller, PayerFor(call.caller, result)};
}

// The limiter says whether it used the overflow bucket; this checks that it
// was allowed to choose as it did.
Caller Model::PayerFor(const Caller& caller, const Result& result) {
  if (caller.anonymous() || TierOf(caller) != nullptr || TooLong(caller) ||
      MustBeHeld(caller)) {
    Require(!result.overflowed, "this caller never overflows");
    if (!TooLong(caller)) accounts_.emplace(caller, AccountOf(caller));
    return caller;
  }
  std::int64_t seen = 0;
  std::int64_t held = 0;
  for (const auto& [other, account] : accounts_) {
    if (!IsIdentity(other) || other == caller || TierOf(other)) continue;
    ++seen;
    if (MustBeHeld(other)) ++held;
  }
  const std::int64_t cap = config_.max_partitions;
  if (result.overflowed) {
    Require(seen >= cap &&
                std::cmp_greater_equal(result.identities.value_or(cap), cap),
            "overflowed below the cap");
    return Overflow();
  }
  // After a change of limits the table can be over its cap, and still hold
  // an identity that it could have forgotten.
  Require(held < cap || (reconfigured_ && accounts_.contains(caller)),
          "added beyond the cap");
  accounts_.emplace(caller, AccountOf(caller));
  return caller;
}

Model::Obstacle Model::FindObstacle(const Caller& payer,
                                    std::uint64_t cost) const {
  if (TooLong(payer)) return {{{Reason::kNameTooLong, ""}}};
  Obstacle worst = OwnRateObstacle(payer, cost);
  KeepWorse(worst, TotalRateObstacle(payer, cost));
  return worst.exists() ? worst : PermitObstacle(payer);
}

Model::Obstacle Model::OwnRateObstacle(const Caller& payer,
                                       std::uint64_t cost) const {
  Obstacle worst;
  const Buckets buckets = AccountOf(payer).buckets;
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    AddWait(worst, WaitFor(buckets[i], buckets[i].burst(), cost),
            Reason::kCallerRate,
            Indexed(payer.anonymous() ? "anonymous" : "caller", i));
  }
  return worst;
}

Model::Obstacle Model::TotalRateObstacle(const Caller& payer,
                                         std::uint64_t cost) const {
  Obstacle worst;
  if (Exempt(payer)) return worst;
  for (std::size_t i = 0; i < total_.size(); ++i) {
    const ExactBucket& bucket = total_[i];
    AddWait(worst, WaitFor(bucket, bucket.burst(), cost), Reason::kTotalRate,
            Indexed("total", i));
    if (payer.anonymous() && config_.anonymous_percent < 100) {
      AddWait(worst, WaitFor(bucket, Share(bucket.burst()), cost),
              Reason::kTotalRate, "anonymous_percent");
    }
  }
  return worst;
}

Model::Obstacle Model::PermitObstacle(const Caller& payer) const {
  Obstacle obstacle;
  if (Exempt(payer)) return obstacle;
  const std::int64_t held = AccountOf(payer).in_flight;
  if (const auto most = InFlightLimitOf(payer); most && held >= *most) {
    obstacle.causes.emplace(Reason::kCallerInFlight,
                            "max_in_flight_per_caller");
  }
  if (const auto most = config_.max_in_flight) {
    if (in_flight_ >= *most) {
      obstacle.causes.emplace(Reason::kTotalInFlight, "max_in_flight");
    }
    if (payer.anonymous() && held >= Share(*most)) {
      obstacle.causes.emplace(Reason::kTotalInFlight, "anonymous_percent");
    }
  }
  return obstacle;
}

Model::Ruling Model::Decide(const Call& call, Ticket& ticket,
                            Obstacle obstacle) {
  const std::uint64_t cost = Exempt(ticket.payer) ? 0 : call.tokens;
  if (!obstacle.exists()) {
    Spend(ticket.payer, cost);
    if (call.caller.anonymous()) {
      threads_admitting_strangers_.insert(call.thread);
    }
  }
  Ruling ruling = Conclude(ticket, std::move(obstacle), cost);
  if (call.caller.anonymous()) {
    ruling.quota_is_exact = threads_admitting_strangers_.size() ==
                            threads_admitting_strangers_.count(call.thread);
    ruling.quota_is_exact &= calls_ == Calls::kOneAtATime;
  }
  return ruling;
}

// With no obstacle, `cost` has been spent.
Model::Ruling Model::Conclude(Ticket& ticket, Obstacle obstacle,
                              std::uint64_t cost) {
  const Caller& payer = ticket.payer;
  const bool passes = !obstacle.exists();
  const bool permit = passes && !Exempt(payer) &&
                      (config_.max_in_flight || InFlightLimitOf(payer));
  if (permit) {
    ++accounts_.at(payer).in_flight;
    ++in_flight_;
    ticket.caller_permit = ticket.surface_permit = true;
  }
  if (passes) ticket.refundable = cost;

  const bool shadow =
      config_.shadow && !obstacle.causes.contains({Reason::kCancelled, ""});
  Outcomes& counts =
      counts_.by_kind[static_cast<std::size_t>(ticket.caller.kind)];
  if (passes) {
    ++counts.admitted;
  } else {
    // Sets sort by reason, so this is the caller's own limit in a tie.
    const Reason reason = obstacle.causes.begin()->first;
    ++(shadow ? counts.shadowed_by_reason
              : counts.refused_by_reason)[static_cast<std::size_t>(reason)];
  }
  if (payer == Overflow()) ++counts_.overflow_requests;

  return {.obstacle = std::move(obstacle),
          .admitted = passes || shadow,
          .anonymous = payer.anonymous(),
          .overflowed = payer == Overflow(),
          .permit = permit,
          .buckets = TooLong(payer) ? Buckets() : AccountOf(payer).buckets};
}

void Model::Compare(const Ruling& ruling, const std::optional<Answer>& answer) {
  if (!answer) return Require(false, "a decision was due");
  std::set<Cause> causes = ruling.obstacle.causes;
  if (causes.empty()) causes.emplace(Reason::kNone, "");
  const auto& [reason, name] = *causes.begin();
  Require(causes.contains({answer->reason, answer->limit_name}),
          "the reason should be " + std::string(ToString(reason)) + " " + name);
  RequireEqual("admitted", answer->admitted, ruling.admitted);
  RequireEqual("anonymous", answer->anonymous, ruling.anonymous);
  RequireEqual("overflowed", answer->overflowed, ruling.overflowed);
  RequireEqual("permit", answer->permit, ruling.permit);
  const Duration wait = ruling.obstacle.wait.value_or(kNever);
  RequireEqual("retry_after", answer->retry_after.value_or(kNever).count(),
               wait.count());

  RequireEqual("having a quota", answer->quota.has_value(),
               !ruling.buckets.empty());
  if (ruling.buckets.empty()) {
    return RequireEqual("remaining", answer->remaining,
                        ruling.obstacle.exists() ? 0 : kMaxTokens);
  }
  if (!ruling.quota_is_exact || !answer->quota) return;
  const std::int64_t fewest = FewestTokens(ruling.buckets);
  RequireEqual("remaining", answer->remaining,
               std::max<std::int64_t>(fewest, 0));
  Require(std::any_of(ruling.buckets.begin(), ruling.buckets.end(),
                      [&](const ExactBucket& bucket) {
                        return bucket.whole_tokens() == fewest &&
                               SameQuota(bucket.quota(), *answer->quota);
                      }),
          "the quota is not that of a tightest limit");
}

void Model::Spend(const Caller& payer, std::uint64_t cost) {
  for (ExactBucket& bucket : accounts_.at(payer).buckets) bucket.Spend(cost);
  for (ExactBucket& bucket : total_) bucket.Spend(cost);
}

void Model::ReturnCallerPermit(Ticket& ticket) {
  if (std::exchange(ticket.caller_permit, false)) {
    --accounts_.at(ticket.payer).in_flight;
  }
}

void Model::ReturnPermit(Ticket& ticket) {
  ReturnCallerPermit(ticket);
  if (std::exchange(ticket.surface_permit, false)) --in_flight_;
}

// Waiting.

void Model::Reserve(const Call& call, const Result& result) {
  Ticket& ticket = Open(call, result);
  const Caller& payer = ticket.payer;
  Obstacle obstacle = FindObstacle(payer, call.tokens);
  Begin(call);
  const Duration patience = deadlines_.extract(call.ticket).mapped() - now_;
  if (obstacle.wait.value_or(kNever) <= patience && !config_.shadow) {
    if (!QueueIsFull(payer)) {
      const auto turn = [&](const Obstacle& part) {
        const Duration time = now_ + part.wait.value_or(Duration());
        return Turn{time, time};
      };
      waiters_.push_back({call.ticket, payer, call.tokens,
                          turn(OwnRateObstacle(payer, call.tokens)),
                          turn(TotalRateObstacle(payer, call.tokens))});
      return Spend(payer, call.tokens);
    }
    obstacle.causes = {{Reason::kQueueFull, ""}};
  }
  ticket.unpolled = Decide(call, ticket, std::move(obstacle));
}

bool Model::QueueIsFull(const Caller& payer) const {
  return Waiting({}) >= config_.max_waiting ||
         Waiting(payer) >= config_.max_waiting_per_caller ||
         (payer.anonymous() && Waiting(payer) >= Share(config_.max_waiting));
}

void Model::Poll(const Call& call, const Result& result) {
  Ticket& ticket = tickets_.at(call.ticket);
  const Waiter* waiter = FindWaiter(call.ticket);
  if (waiter == nullptr) {
    const Ruling ended = {.obstacle = {{{Reason::kCancelled, ""}}}};
    return Compare(std::exchange(ticket.unpolled, {}).value_or(ended),
                   result.answer);
  }
  if (!result.answer) {
    return Require(now_ < std::max(waiter->own.latest, waiter->total.latest),
                   "still waiting after its turn");
  }
  Require(now_ >= std::max(waiter->own.earliest, waiter->total.earliest),
          "decided before its tokens were earned");
  const std::uint64_t cost = waiter->cost;
  const Obstacle obstacle = PermitObstacle(ticket.payer);
  Leave(call.ticket, /*with_tokens=*/!obstacle.exists());
  Compare(Conclude(ticket, obstacle, cost), result.answer);
}

void Model::CheckDelay(const Call& call, const Result& result) {
  Turn turn = {now_, now_};
  if (const Waiter* waiter = FindWaiter(call.ticket)) {
    turn = {std::max({now_, waiter->own.earliest, waiter->total.earliest}),
            std::max({now_, waiter->own.latest, waiter->total.latest})};
  }
  Require(result.delay >= turn.earliest - now_ &&
              result.delay <= turn.latest - now_,
          "the delay should be from " +
              std::to_string((turn.earliest - now_).count()) + " to " +
              std::to_string((turn.latest - now_).count()));
}

void Model::Cancel(int number) {
  Ticket& ticket = tickets_.at(number);
  if (FindWaiter(number) != nullptr) {
    Leave(number, /*with_tokens=*/false);
    Conclude(ticket, {{{Reason::kCancelled, ""}}}, 0);
  } else if (std::exchange(ticket.unpolled, {})) {
    // Decided at once, so it ends like any Decision.
    ReturnPermit(ticket);
    ticket.refundable = 0;
  }
}

void Model::Leave(int ticket, bool with_tokens) {
  const Waiter waiter = *FindWaiter(ticket);
  std::erase_if(waiters_, [&](const Waiter& w) { return w.ticket == ticket; });
  if (!with_tokens) {
    for (Buckets* buckets : {&accounts_.at(waiter.payer).buckets, &total_}) {
      for (ExactBucket& bucket : *buckets) bucket.GiveBack(waiter.cost);
    }
  }
  MoveUpFirstWaiters(waiter.payer, !Exempt(waiter.payer));
}

std::pair<Duration, Duration> Model::Earned(std::size_t position) const {
  const Caller& payer = waiters_[position].payer;
  const auto after = [&](Duration wait) {
    return now_ + std::min(wait, kNever - now_);
  };
  return {after(TimeUntilPaid(accounts_.at(payer).buckets,
                              Promised(payer, position + 1))),
          after(TimeUntilPaid(total_, Promised({}, position + 1)))};
}

// Whoever is first in a line must gain from returned tokens at once.
void Model::MoveUpFirstWaiters(const Caller& payer, bool total_too) {
  for (std::size_t i = 0; i < waiters_.size(); ++i) {
    if (waiters_[i].payer != payer) continue;
    waiters_[i].own.latest = std::min(waiters_[i].own.latest, Earned(i).first);
    break;
  }
  if (total_too && !total_.empty() && !waiters_.empty()) {
    Turn& turn = waiters_[0].total;
    turn.latest = std::min(turn.latest, Earned(0).second);
  }
}

const Model::Waiter* Model::FindWaiter(int ticket) const {
  for (const Waiter& waiter : waiters_) {
    if (waiter.ticket == ticket) return &waiter;
  }
  return nullptr;
}

std::int64_t Model::Waiting(const std::optional<Caller>& payer) const {
  return std::count_if(waiters_.begin(), waiters_.end(), [&](const Waiter& w) {
    return !payer || w.payer == *payer;
  });
}

Wide Model::Promised(const std::optional<Caller>& payer,
                     std::size_t from_position) const {
  Wide promised = 0;
  for (std::size_t i = from_position; i < waiters_.size(); ++i) {
    if (!payer || waiters_[i].payer == *payer) promised += waiters_[i].cost;
  }
  return promised;
}

// Settling.

void Model::Refund(const Call& call, const Result& result) {
  Ticket& ticket = tickets_.at(call.ticket);
  const std::uint64_t charge = std::exchange(ticket.refundable, 0);
  const std::uint64_t tokens = std::min(call.tokens, charge);
  RequireEqual("the refund", result.refunded, tokens);
  if (charge == 0 || Exempt(ticket.payer)) return;
  for (Buckets* buckets : {&accounts_.at(ticket.payer).buckets, &total_}) {
    for (ExactBucket& bucket : *buckets) bucket.GiveBack(tokens);
  }
  if (tokens > 0) MoveUpFirstWaiters(ticket.payer, true);
}

void Model::Charge(const Call& call, const Result& result) {
  if (Exempt(call.caller)) return;
  const Caller payer = PayerFor(call.caller, result);
  for (ExactBucket& bucket : accounts_.at(payer).buckets) {
    bucket.SpendDownTo(call.tokens, bucket.burst(), kMaxFillTime);
  }
  for (ExactBucket& bucket : total_) {
    if (payer.anonymous() && config_.anonymous_percent < 100) {
      bucket.SpendDownTo(call.tokens, Share(bucket.burst()), {});
    } else {
      bucket.SpendDownTo(call.tokens, bucket.burst(), kMaxFillTime);
    }
  }
}

void Model::Reset(const Caller& caller) {
  if (!accounts_.contains(caller)) return;
  for (ExactBucket& bucket : accounts_.at(caller).buckets) {
    bucket.FillToWithin(Promised(caller));
  }
  MoveUpFirstWaiters(caller, false);
}

// Time and limits.

void Model::SetClock(Duration time) {
  if (time <= now_) return;
  for (auto& [payer, account] : accounts_) {
    for (ExactBucket& bucket : account.buckets) bucket.Pass(time - now_);
  }
  for (ExactBucket& bucket : total_) bucket.Pass(time - now_);
  now_ = time;
}

void Model::Reconfigure(const SurfaceConfig& config) {
  reconfigured_ = true;
  config_ = config;
  for (auto& [payer, account] : accounts_) {
    account.buckets = Change(account.buckets, LimitsOf(payer), Promised(payer));
  }
  total_ = Change(total_, config_.total, Promised({}));
}

// Looking.

void Model::CheckBalance(const Caller& caller, const Balance& balance) {
  const Account account = AccountOf(caller);
  RequireEqual("tokens", balance.tokens, FewestTokens(account.buckets));
  Duration until_full{};
  for (const ExactBucket& bucket : account.buckets) {
    until_full = std::max(until_full, bucket.TimeToWithin(0));
  }
  RequireEqual("until_full", balance.until_full.count(), until_full.count());
  RequireEqual("in_flight", balance.in_flight, account.in_flight);
  RequireEqual("waiting", balance.waiting, Waiting(caller));
  RequireEqual("having a total", balance.total_tokens.has_value(),
               !total_.empty());
  RequireEqual("total_tokens", balance.total_tokens.value_or(kMaxTokens),
               FewestTokens(total_));
}

void Model::CheckStatistics(const SurfaceStatistics& statistics) {
  for (const PartitionKind kind : kPartitionKinds) {
    Require(ToString(statistics.of(kind)) == ToString(counts_.of(kind)),
            "the counts should be " + ToString(counts_.of(kind)));
  }
  RequireEqual("overflow_requests", statistics.overflow_requests,
               counts_.overflow_requests);
  RequireEqual("in_flight", statistics.in_flight, in_flight_);
  RequireEqual("waiting", statistics.waiting, Waiting({}));
  std::uint64_t seen = 0;
  std::uint64_t held = 0;
  for (const auto& [payer, account] : accounts_) {
    if (!IsIdentity(payer)) continue;
    ++seen;
    if (MustBeHeld(payer)) ++held;
  }
  Require(statistics.identities >= held && statistics.identities <= seen,
          "identities should be from " + std::to_string(held) + " to " +
              std::to_string(seen));
}

void Model::CheckDepleted(const Call& call, const Result& result) {
  std::map<std::string, Buckets> by_key;
  std::vector<long double> shares;
  for (const auto& [payer, account] : accounts_) {
    long double used = 0;
    for (const ExactBucket& bucket : account.buckets) {
      used = std::max(used, bucket.used());
    }
    if (!IsIdentity(payer) || used == 0) continue;
    shares.push_back(used);
    const std::string name = EscapeName(payer.name);
    by_key[payer.kind == PartitionKind::kClient
               ? "api|" + name
               : "api|<profile:" + name + ">"] = account.buckets;
  }
  std::sort(shares.begin(), shares.end(), std::greater());
  shares.resize(std::min<std::size_t>(shares.size(), call.tokens));
  RequireEqual("the number listed", result.depleted.size(), shares.size());
  for (std::size_t i = 0; i < shares.size() && !fault_; ++i) {
    const DepletedIdentity& listed = result.depleted[i];
    const Buckets buckets = std::exchange(by_key[listed.key], {});
    // Shares that differ by less than this count as a tie.
    const long double slack = shares[i] * 1e-12L;
    Require(std::any_of(buckets.begin(), buckets.end(),
                        [&](const ExactBucket& bucket) {
                          return SameQuota(bucket.quota(), listed.quota) &&
                                 bucket.used() >= shares[i] - slack &&
                                 bucket.used() <= shares[i] + slack;
                        }),
            "wrong entry at " + std::to_string(i));
  }
}

// The configuration.

const Tier* Model::TierOf(const Caller& caller) const {
  if (caller.anonymous()) return nullptr;
  const Tiers& tiers = caller.kind == PartitionKind::kClient ? config_.clients
                                                             : config_.profiles;
  const auto found = tiers.find(caller.name);
  return found == tiers.end() ? nullptr : &found->second;
}

bool Model::Exempt(const Caller& caller) const {
  const Tier* tier = TierOf(caller);
  return tier != nullptr && tier->exempt;
}

std::vector<Limit> Model::LimitsOf(const Caller& caller) const {
  if (Exempt(caller)) return {};
  if (caller.anonymous() && !config_.anonymous.empty()) {
    return config_.anonymous;
  }
  const Tier* tier = TierOf(caller);
  return tier != nullptr && !tier->caller.empty() ? tier->caller
                                                  : config_.caller;
}

std::optional<std::int64_t> Model::InFlightLimitOf(const Caller& caller) const {
  const Tier* tier = TierOf(caller);
  return tier != nullptr && tier->max_in_flight_per_caller
             ? tier->max_in_flight_per_caller
             : config_.max_in_flight_per_caller;
}

std::int64_t Model::Share(std::int64_t whole) const {
  const std::int64_t hundredths = whole * config_.anonymous_percent;
  return hundredths / 100 + (hundredths % 100 == 0 ? 0 : 1);
}

Model::Account Model::AccountOf(const Caller& payer) const {
  const auto found = accounts_.find(payer);
  return found != accounts_.end() ? found->second
                                  : Account{FullBuckets(LimitsOf(payer))};
}

bool Model::MustBeHeld(const Caller& caller) const {
  const Account account = AccountOf(caller);
  return account.in_flight > 0 || Waiting(caller) > 0 ||
         !std::all_of(account.buckets.begin(), account.buckets.end(),
                      std::mem_fn(&ExactBucket::full));
}

void Model::Require(bool holds, const std::string& fault) {
  if (!holds && !fault_) fault_ = fault;
}

void Model::RequireEqual(const char* what, Wide actual, Wide expected) {
  if (actual == expected) return;
  Require(false, std::string(what) + " should be " +
                     std::to_string(static_cast<std::int64_t>(expected)));
}

}  // namespace ration::proof
