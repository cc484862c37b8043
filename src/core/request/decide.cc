#include "core/request/decide.h"

#include "core/surface/rules.h"

namespace ration::internal {
namespace {

// Under the partition's lock, whatever limits apply.
template <typename T>
void DecideOpen(SurfaceState& surface, Lane& lane, OpenCaller& caller,
                std::uint64_t cost, Verdict& out) {
  const Policy& policy = *caller.policy;
  const Plan& plan = *caller.plan;
  const Nanos now = caller.now;
  const Rates rates = plan.rates;
  Ticks* const full_at = caller.partition.full_at();
  Extension* const permits =
      plan.needs_permit ? caller.partition.extension() : nullptr;
  out.holder = {&surface, permits};

  const unsigned flags = caller.overflow ? Verdict::kOverflow : 0;
  const auto finish = [&](const Refusal& refusal, unsigned permit) {
    SetQuota<T>(rates, full_at, now, refusal, out);
    SetOutcome(policy, plan.resolution, refusal, cost, flags | permit, out);
  };
  const Refusal own = CheckCaller<T>(
      plan, rates, full_at, permits ? permits->in_flight() : 0, now, cost);
  const Draw draw = {false, policy.total.empty() ? 0 : cost,
                     permits && !own ? 1 : 0};
  if (draw.tokens == 0 && draw.permits == 0) {
    if (own) return finish(own, 0);
  } else if (own || !Commons::TakeFromBatch(lane, draw, now)) {
    const Refusal refusal = surface.commons().DecideNamed(lane, draw, own, now);
    if (refusal) return finish(refusal, 0);
  }
  SpendAll<T>(rates, full_at, now, cost);
  if (permits != nullptr) permits->TakePermit();
  finish({}, permits != nullptr ? Verdict::kPermit : 0);
}

[[gnu::noinline]] void DecideWide(SurfaceState& surface, Lane& lane,
                                  OpenCaller& caller, std::uint64_t cost,
                                  Verdict& out) {
  DecideOpen<Ticks>(surface, lane, caller, cost, out);
}

[[gnu::flatten]] void DecideNamed(SurfaceState& surface, Lane& lane,
                                  const PartitionKey& key, std::uint64_t cost,
                                  Verdict& out) {
  const HashedKey hashed = surface.roster().store().Hash(key);
  out.fingerprint = hashed.fingerprint();
  OpenCaller caller;
  surface.roster().Open(lane, hashed, key, caller);
  if (caller.plan->exempt()) cost = 0;
  if (IsNarrow(*caller.plan, caller.partition.full_at(), caller.now, cost))
      [[likely]] {
    DecideOpen<NarrowTicks>(surface, lane, caller, cost, out);
  } else {
    DecideWide(surface, lane, caller, cost, out);
  }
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
    DecideNamed(surface, lane, key, cost, out);
  }
}

[[gnu::flatten]] void ReleasePermit(Holder holder) noexcept {
  if (holder.extension != nullptr) holder.extension->ReturnPermit();
  // Last, as the surface may not outlive it.
  holder.surface->commons().ReturnPermit(holder.surface->lanes().Own(),
                                         holder.extension == nullptr);
}

}  // namespace ration::internal
