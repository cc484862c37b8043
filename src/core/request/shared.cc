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

SharedLimits BorrowLimits(const Policy& policy, const Plan& plan,
                          PartitionKind kind) {
  const bool capped = policy.HeldToShare(kind == PartitionKind::kAnonymous);
  return {.own = plan.rates,
          .total = policy.total,
          .reach = capped ? policy.anonymous_total : policy.total,
          .may_owe_total = !capped,
          .revision = policy.revision,
          .max_partitions = policy.max_partitions};
}

SharedLimits HoldLimits(SurfaceState& surface,
                        std::shared_ptr<const Policy> policy, const Plan& plan,
                        PartitionKind kind) {
  SharedLimits limits = BorrowLimits(*policy, plan, kind);
  limits.age = surface.time().Now(plan.resolution) - plan.since;
  limits.owner = std::move(policy);
  return limits;
}

bool IsAboveABurst(Rates rates, std::uint64_t cost) {
  return std::any_of(rates.begin(), rates.end(),
                     [&](const Rate& rate) { return cost > rate.burst; });
}

// One request, from the checks that need no store to its verdict. No lane is
// held between the two halves, which may run on different threads.
class SharedRequest {
 public:
  SharedRequest(SurfaceState& surface, std::uint64_t cost)
      : surface_(surface), cost_(cost) {}

  // Fills in `out` and counts it; or false, if the store has to be asked.
  bool Begin(const PartitionKey& key, Verdict& out) {
    const Lanes::Lease lane(surface_.lanes());
    if (!TryLocally(*lane, key, out)) return false;
    CountRequest(surface_, *lane, key.kind(), out);
    return true;
  }

  // What to ask the store about.
  SharedLimits limits(const PartitionKey& key) const {
    return HoldLimits(surface_, policy_, *plan_, key.kind());
  }

  // The verdict, counted.
  Verdict Finish(const PartitionKey& key, const SharedAnswer& answer) {
    const Lanes::Lease lane(surface_.lanes());
    Verdict verdict;
    Conclude(*lane, *policy_, key, answer, verdict);
    CountRequest(surface_, *lane, key.kind(), verdict);
    return verdict;
  }

 private:
  bool TryLocally(Lane& lane, const PartitionKey& key, Verdict& out) {
    const Policy& policy = surface_.policy().Refresh(lane.policy);
    plan_ = &policy.PlanOf(key);
    const SharedLimits limits = BorrowLimits(policy, *plan_, key.kind());
    // These answers do not depend on what any bucket holds.
    if (cost_ == 0 || plan_->exempt() || key.name().size() > kMaxNameBytes ||
        IsAboveABurst(limits.own, cost_) ||
        IsAboveABurst(limits.reach, cost_)) {
      DecideWithoutQuota(lane, key, cost_, out);
      return true;
    }
    if (const std::optional<SharedAnswer> known =
            surface_.shared_buckets()->Recall(key, limits, cost_)) {
      Conclude(lane, policy, key, *known, out);
      return true;
    }

    policy_ = lane.policy;
    // The permit comes first: unlike tokens, it goes back with no round trip.
    if (plan_->needs_permit) {
      DecideWithoutQuota(lane, key, 0, out);
      if (out.reason != Reason::kNone) return true;
      if ((out.flags & Verdict::kPermit) != 0) permit_ = out.holder;
    }
    return false;
  }

  void Conclude(Lane& lane, const Policy& policy, const PartitionKey& key,
                const SharedAnswer& answer, Verdict& out) {
    if (answer.reason != Reason::kNone && permit_) {
      ReleasePermit(*std::exchange(permit_, std::nullopt));
    }
    if (answer.reason == Reason::kStoreUnavailable) {
      DecideInOutage(lane, policy, key, out);
      return;
    }

    const bool anonymous = key.kind() == PartitionKind::kAnonymous;
    const bool by_total = answer.reason == Reason::kTotalRate;
    const Refusal refusal = {
        .wait = answer.wait,
        .reason = answer.reason,
        .limit_index = answer.limit_index,
        .by_total = by_total,
        .by_share = by_total && policy.HeldToShare(anonymous)};
    unsigned flags = Verdict::kShared;
    if (anonymous) flags |= Verdict::kAnonymous;
    if (permit_) flags |= Verdict::kPermit;

    out.fingerprint = FingerprintOf(key);
    out.holder = permit_.value_or(Holder{&surface_, nullptr});
    SetOutcome(policy, {}, refusal, cost_, flags, out);
    SetQuota(plan_->rates, answer.full_at.data(), answer.now, refusal, out);
  }

  // This and the next may free the policy that the lane held.
  void DecideInOutage(Lane& lane, const Policy& policy, const PartitionKey& key,
                      Verdict& out) {
    lane.counters.CountOutage();
    switch (surface_.shared_buckets()->when_unavailable()) {
      case WhenUnavailable::kLocal:
        Decide(surface_, lane, key, cost_, out);
        return;
      case WhenUnavailable::kAdmit:
        DecideWithoutQuota(lane, key, 0, out);
        return;
      case WhenUnavailable::kRefuse:
        break;
    }
    out = Rejection(surface_, policy, key.kind(), Reason::kStoreUnavailable);
  }

  // For when the local buckets say nothing about the shared ones.
  void DecideWithoutQuota(Lane& lane, const PartitionKey& key,
                          std::uint64_t cost, Verdict& out) {
    Decide(surface_, lane, key, cost, out);
    out.rate = {};
  }

  SurfaceState& surface_;
  std::uint64_t cost_;
  std::shared_ptr<const Policy> policy_;  // Set once the store must be asked.
  const Plan* plan_ = nullptr;
  std::optional<Holder> permit_;
};

}  // namespace

std::optional<SharedLimits> SharedLimitsOf(const PartitionKey& key) {
  SurfaceState& surface = Access::StateOf(key.surface());
  std::shared_ptr<const Policy> policy = surface.policy().Get();
  const Plan& plan = policy->PlanOf(key);
  if (plan.exempt()) return std::nullopt;
  return HoldLimits(surface, std::move(policy), plan, key.kind());
}

Verdict AcquireShared(const PartitionKey& key, std::uint64_t cost) {
  SurfaceState& surface = Access::StateOf(key.surface());
  SharedRequest request(surface, cost);
  if (Verdict verdict; request.Begin(key, verdict)) return verdict;
  return request.Finish(
      key, surface.shared_buckets()->Acquire(key, request.limits(key), cost));
}

void AcquireSharedAsync(const PartitionKey& key, std::uint64_t cost,
                        absl::AnyInvocable<void(Decision)> done) {
  SurfaceState& surface = Access::StateOf(key.surface());
  SharedRequest request(surface, cost);
  if (Verdict verdict; request.Begin(key, verdict)) {
    done(Access::DecisionOf(verdict));
    return;
  }
  SharedLimits limits = request.limits(key);
  surface.shared_buckets()->AcquireAsync(
      key, std::move(limits), cost,
      [request = std::move(request), surface = key.surface(), kind = key.kind(),
       name = std::string(key.name()),
       done = std::move(done)](const SharedAnswer& answer) mutable {
        done(Access::DecisionOf(
            request.Finish(RebuildKey(surface, kind, name), answer)));
      });
}

}  // namespace ration::internal
