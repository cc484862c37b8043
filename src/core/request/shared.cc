#include "core/request/shared.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "core/request/access.h"
#include "core/request/decide.h"
#include "core/surface/rules.h"

namespace ration::internal {
namespace {

// The balance of which QuotaOf gives `quota` again.
Ticks BalanceOf(const Rate& rate, const Quota& quota) {
  const Ticks balance =
      Capacity(rate) - TicksAt(rate, quota.until_full.count());
  const Ticks whole = Price(rate, static_cast<std::uint64_t>(quota.remaining));
  if (quota.remaining == 0 && balance < 0) return balance;
  return std::clamp<Ticks>(balance, whole, whole + rate.ticks_per_token - 1);
}

// One request, from the checks that need no store to its verdict. No lane is
// held between the two halves, which may run on different threads.
class SharedRequest {
 public:
  SharedRequest(SurfaceState& surface, std::uint64_t cost)
      : surface_(surface), cost_(cost) {}

  // The verdict, counted, unless the store has to be asked about caller().
  std::optional<Verdict> Begin(const PartitionKey& key) {
    const Lanes::Lease lane(surface_.lanes());
    const std::optional<Verdict> verdict = TryLocally(*lane, key);
    if (verdict) CountRequest(surface_, *lane, key.kind(), *verdict);
    return verdict;
  }

  SharedCaller caller(const PartitionKey& key) const {
    return *SharedCallerOf(*policy_, key);
  }

  // The verdict, counted.
  Verdict Finish(const PartitionKey& key, const SharedAnswer& answer) {
    const Lanes::Lease lane(surface_.lanes());
    const Verdict verdict = Conclude(*lane, *policy_, key, answer);
    CountRequest(surface_, *lane, key.kind(), verdict);
    return verdict;
  }

 private:
  std::optional<Verdict> TryLocally(Lane& lane, const PartitionKey& key) {
    const Policy& policy = surface_.policy().Refresh(lane.policy);
    const Plan& plan = policy.PlanOf(key);
    // A full bucket refuses only what no bucket could ever pass, and these
    // answers do not depend on what any bucket holds.
    constexpr BucketStates kFull{};
    const Rates total = key.kind() == PartitionKind::kAnonymous
                            ? policy.anonymous_total
                            : policy.total;
    if (cost_ == 0 || plan.exempt() || key.name().size() > kMaxNameBytes ||
        CheckAll(plan.rates, kFull.data(), 0, cost_) ||
        CheckAll(total, kFull.data(), 0, cost_)) {
      return WithoutQuota(DecideLocally(lane, key, cost_));
    }
    if (const std::optional<SharedAnswer> known =
            surface_.shared_store()->Recall(*SharedCallerOf(policy, key),
                                            cost_)) {
      return Conclude(lane, policy, key, *known);
    }

    policy_ = lane.policy;
    // The permit comes first: unlike tokens, it goes back with no round trip.
    if (plan.needs_permit) {
      const Verdict local = DecideLocally(lane, key, 0);
      if (local.reason != Reason::kNone) return WithoutQuota(local);
      if ((local.flags & Verdict::kPermit) != 0) permit_ = local.holder;
    }
    return std::nullopt;
  }

  Verdict Conclude(Lane& lane, const Policy& policy, const PartitionKey& key,
                   const SharedAnswer& answer) {
    if (answer.reason != Reason::kNone && permit_) {
      ReleasePermit(*std::exchange(permit_, std::nullopt));
    }
    if (answer.reason == Reason::kStoreUnavailable) {
      return DecideInOutage(lane, policy, key);
    }

    const bool anonymous = key.kind() == PartitionKind::kAnonymous;
    const bool by_total = answer.reason == Reason::kTotalRate;
    const Refusal refusal = {
        .wait = answer.retry_after.count(),
        .reason = answer.reason,
        .limit_index = static_cast<std::uint8_t>(answer.limit_index),
        .by_total = by_total,
        .by_share = by_total && anonymous && !policy.strangers_have_all};
    unsigned flags = Verdict::kShared;
    if (anonymous) flags |= Verdict::kAnonymous;
    if (permit_) flags |= Verdict::kPermit;

    Verdict verdict{};
    verdict.fingerprint = FingerprintOf(key);
    verdict.holder = permit_.value_or(Holder{&surface_, nullptr});
    SetOutcome(policy, {}, refusal, cost_, flags, verdict);
    if (answer.quota) {
      verdict.rate = RateOf(answer.quota->limit);
      verdict.balance = BalanceOf(verdict.rate, *answer.quota);
    }
    return verdict;
  }

  Verdict DecideInOutage(Lane& lane, const Policy& policy,
                         const PartitionKey& key) {
    lane.counters.CountOutage();
    switch (surface_.shared_store()->when_unavailable()) {
      case WhenUnavailable::kLocal:
        return DecideLocally(lane, key, cost_);
      case WhenUnavailable::kAdmit:
        return WithoutQuota(DecideLocally(lane, key, 0));
      case WhenUnavailable::kRefuse:
        break;
    }
    return Rejection(surface_, policy, key.kind(), Reason::kStoreUnavailable);
  }

  // May free the policy that the lane held.
  Verdict DecideLocally(Lane& lane, const PartitionKey& key,
                        std::uint64_t cost) {
    Verdict verdict;
    Decide(surface_, lane, key, cost, verdict);
    return verdict;
  }

  // For when the local buckets say nothing about the shared ones.
  static Verdict WithoutQuota(Verdict verdict) {
    verdict.rate = {};
    return verdict;
  }

  SurfaceState& surface_;
  std::uint64_t cost_;
  std::shared_ptr<const Policy> policy_;
  std::optional<Holder> permit_;
};

}  // namespace

std::optional<SharedCaller> SharedCallerOf(const Policy& policy,
                                           const PartitionKey& key) {
  const Plan& plan = policy.PlanOf(key);
  if (plan.exempt()) return std::nullopt;
  return SharedCaller{key, plan.limits, policy.total_limits,
                      key.kind() == PartitionKind::kAnonymous
                          ? policy.anonymous_total_reach
                          : policy.total_reach,
                      policy.max_partitions};
}

Verdict AcquireShared(const PartitionKey& key, std::uint64_t cost) {
  SurfaceState& surface = Access::StateOf(key.surface());
  SharedRequest request(surface, cost);
  if (const std::optional<Verdict> verdict = request.Begin(key))
    return *verdict;
  return request.Finish(
      key, surface.shared_store()->Acquire(request.caller(key), cost));
}

void AcquireSharedAsync(const PartitionKey& key, std::uint64_t cost,
                        absl::AnyInvocable<void(Decision)> done) {
  SurfaceState& surface = Access::StateOf(key.surface());
  SharedRequest request(surface, cost);
  if (const std::optional<Verdict> verdict = request.Begin(key)) {
    done(Access::DecisionOf(*verdict));
    return;
  }
  // `request` is copied, not moved: `caller` borrows from its policy, and the
  // answer may come before the store has returned.
  const SharedCaller caller = request.caller(key);
  surface.runtime().shared_calls.Begin();
  surface.shared_store()->AcquireAsync(
      caller, cost,
      [request, surface = key.surface(), kind = key.kind(),
       name = std::string(key.name()),
       done = std::move(done)](const SharedAnswer& answer) mutable {
        Decision decision = Access::DecisionOf(
            request.Finish(RebuildKey(surface, kind, name), answer));
        // Before `done`, which may destroy the limiter.
        Access::StateOf(surface).runtime().shared_calls.End();
        done(std::move(decision));
      });
}

}  // namespace ration::internal
