#include "core/request/decide.h"

#include "core/surface/rules.h"

namespace ration::internal {
namespace {

// Under the partition's lock, whatever limits apply.
[[gnu::always_inline]] inline void DecideNamed(
    SurfaceState& surface, Lane& lane, const HashedKey& hashed,
    const PartitionKey& key, std::uint64_t cost, Verdict& out) {
  OpenCaller caller;
  surface.roster().Open(lane, hashed, key, caller);
  const Policy& policy = *caller.policy;
  const Plan& plan = *caller.plan;
  const Rates rates = plan.rates;
  Ticks* full_at = caller.partition.full_at();
  if (plan.exempt()) cost = 0;

  Extension* permits =
      plan.needs_permit ? caller.partition.extension() : nullptr;
  Refusal refusal =
      CheckCaller(plan, rates, full_at, permits ? permits->in_flight() : 0,
                  caller.now, cost);
  const Draw draw = {false, policy.total.empty() ? 0 : cost,
                     permits != nullptr && !refusal ? 1 : 0};
  if (draw.tokens != 0 || draw.permits != 0) {
    refusal = surface.commons().DecideNamed(lane, draw, refusal, caller.now);
  }

  unsigned flags = caller.overflow ? Verdict::kOverflow : 0;
  if (!refusal) {
    SpendAll(rates, full_at, caller.now, cost);
    if (permits != nullptr) {
      permits->TakePermit();
      flags |= Verdict::kPermit;
    }
  }
  SetOutcome(policy, plan.resolution, refusal, cost, flags, out);
  SetQuota(rates, full_at, caller.now, refusal, out);
  out.holder = {&surface, permits};
  out.fingerprint = hashed.fingerprint();
}

}  // namespace

std::uint32_t FingerprintOf(const PartitionKey& key) {
  return key.kind() == PartitionKind::kAnonymous
             ? 0
             : HashedKey(key, ProcessHashSeed()).fingerprint();
}

Verdict Rejection(SurfaceState& surface, const Policy& policy,
                  PartitionKind kind, Reason reason) {
  Verdict verdict{};
  verdict.holder.surface = &surface;
  SetOutcome(policy, {}, {.reason = reason}, 0,
             kind == PartitionKind::kAnonymous ? Verdict::kAnonymous : 0,
             verdict);
  return verdict;
}

void Decide(SurfaceState& surface, Lane& lane, const PartitionKey& key,
            std::uint64_t cost, Verdict& out) {
  if (key.kind() == PartitionKind::kAnonymous) {
    surface.commons().DecideAnonymous(lane, cost, out);
  } else if (key.name().size() > kMaxNameBytes) {
    out = Rejection(surface, surface.policy().Refresh(lane.policy), key.kind(),
                    Reason::kNameTooLong);
  } else {
    DecideNamed(surface, lane, surface.roster().store().Hash(key), key, cost,
                out);
  }
}

void ReleasePermit(Holder holder) noexcept {
  if (holder.extension != nullptr) holder.extension->ReturnPermit();
  // Last, as the surface may not outlive it.
  holder.surface->commons().ReturnPermit(holder.surface->lanes().Own(),
                                         holder.extension == nullptr);
}

}  // namespace ration::internal
