#include "core/request/decide.h"

#include <mutex>

#include "core/request/locked_request.h"
#include "core/surface/rules.h"

namespace ration::internal {
namespace {

void DecideNamed(SurfaceState& surface, Lane& lane, const PartitionKey& key,
                 std::uint64_t cost, Verdict& out) {
  const HashedKey hashed = surface.roster().store().Hash(key);
  OpenCaller caller;
  surface.roster().Open(lane, hashed, key, caller);
  const LockedRequest request = {*caller.policy,
                                 *caller.plan,
                                 caller.plan->rates,
                                 caller.partition.full_at(),
                                 caller.partition.extension(),
                                 caller.now,
                                 caller.plan->exempt() ? 0 : cost};
  request.Decide(surface, lane, out);
  out.fingerprint = hashed.fingerprint();
  if (caller.overflow) out.flags |= Verdict::kOverflow;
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
  if (holder.extension != nullptr) {
    const std::lock_guard lock(*holder.extension);
    --holder.extension->in_flight;
  }
  // Last, as the surface may not outlive it.
  holder.surface->commons().ReturnPermit(holder.surface->lanes().Own(),
                                         holder.extension == nullptr);
}

}  // namespace ration::internal
