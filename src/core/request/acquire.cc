// The entry points that Limiter::TryAcquire calls, and their fast paths.

#include "core/request/access.h"
#include "core/request/decide.h"
#include "core/request/shared.h"
#include "core/surface/rules.h"

namespace ration::internal {
namespace {

// The common case: a known caller with one bucket and no other limit. The lock
// is held for two stores, and a refusal writes nothing at all. False if the
// case is another, or another thread got in between.
[[gnu::always_inline]] inline bool TryPlain(SurfaceState& surface, Lane& lane,
                                            const HashedKey& hashed,
                                            const PartitionKey& key,
                                            std::uint64_t cost, Verdict& out) {
  const auto [partition, seen] = surface.roster().store().Find(hashed);
  if (partition == nullptr) return false;
  // Both the policy and the time are read after `seen`, so neither is older
  // than what the partition's last writer saw.
  const Policy& policy = *lane.policy;
  if (!surface.policy().IsCurrent(&policy) || !seen.ready(policy.parity)) {
    return false;
  }
  const Ticks full_at = partition->CompactState(seen);
  const Nanos now = surface.time().Now(policy.plain_resolution);

  const Rate& rate = policy.plain_rate;
  const Ticks balance = BalanceAt(rate, full_at, now);
  if (const Refusal refusal = Check(rate, balance, cost)) {
    if (!partition->Unchanged(seen)) return false;
    out.balance = balance;
    SetOutcome(policy, policy.plain_resolution, refusal, cost, 0, out);
  } else {
    const Ticks spent = Spend(rate, full_at, now, cost);
    if (!Partition::FitsCompact(spent) || !partition->TryLock(seen)) {
      return false;
    }
    partition->UnlockCompact(seen, spent);
    out.balance = balance - Price(rate, cost);
    SetOutcome(policy, policy.plain_resolution, {}, cost, 0, out);
  }
  out.rate = rate;
  out.holder = {&surface, partition};
  CountRequest(surface, lane, key.kind(), out);
  return true;
}

[[gnu::noinline]] void AcquireAny(const PartitionKey& key, std::uint64_t cost,
                                  Verdict& out) {
  SurfaceState& surface = Access::StateOf(key.surface());
  if (surface.shared_store() != nullptr) {
    out = AcquireShared(key, cost);
    return;
  }
  const Lanes::Lease lane(surface.lanes());
  Decide(surface, *lane, key, cost, out);
  CountRequest(surface, *lane, key.kind(), out);
}

[[gnu::noinline]] void AcquireAnonymousAnew(SurfaceState& surface,
                                            std::uint64_t cost, Verdict& out) {
  AcquireAny(KeyFor(Access::SurfaceOf(surface), {}, {}), cost, out);
}

}  // namespace

void AcquireAnonymous(SurfaceState& surface, std::uint64_t cost, Verdict& out) {
  Lane* lane = surface.lanes().Own();
  if (lane == nullptr || !surface.commons().TryRepeat(*lane, cost, out))
      [[unlikely]] {
    AcquireAnonymousAnew(surface, cost, out);
  }
}

void AcquireNamed(const PartitionKey& key, std::uint64_t cost, Verdict& out) {
  SurfaceState& surface = Access::StateOf(key.surface());
  Lane* lane = surface.lanes().Own();
  if (lane == nullptr || lane->policy == nullptr || !lane->policy->plain ||
      key.name().size() > kMaxNameBytes ||
      !TryPlain(surface, *lane, surface.roster().store().Hash(key), key, cost,
                out)) {
    AcquireAny(key, cost, out);
  }
}

}  // namespace ration::internal
