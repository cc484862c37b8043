// The entry points that Limiter::TryAcquire calls, and their fast paths. Each
// path is flattened, and leaves only by a tail call, so that it keeps its
// values in registers.

#include "core/request/access.h"
#include "core/request/decide.h"
#include "core/request/locked_request.h"
#include "core/request/shared.h"
#include "core/surface/rules.h"

namespace ration::internal {
namespace {

[[gnu::noinline]] void AcquireAny(const PartitionKey& key, std::uint64_t cost,
                                  Verdict& out) {
  SurfaceState& surface = Access::StateOf(key.surface());
  if (surface.shared_buckets() != nullptr) {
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

// For a known caller under any limits, whose partition was `seen` before the
// lane's policy was found current. False, with nothing changed, if the
// partition is in use or must first be brought up to date.
bool TryLayered(SurfaceState& surface, Lane& lane, Partition& partition,
                Control seen, std::uint64_t cost, Verdict& out) {
  const Policy& policy = *lane.policy;
  LockedPartition locked;
  if (policy.shared || seen.parity() != policy.parity ||
      !locked.TryLock(partition, seen)) {
    return false;
  }
  const Plan& plan = policy.plans[locked.plan()];
  const Nanos now = surface.time().Now(plan.resolution);
  const std::size_t buckets = plan.rates.size();
  if (plan.exempt() || NeedsExtension(plan, now) != seen.extended() ||
      buckets > locked.buckets()) {
    return false;
  }
  const auto decide = [&](std::size_t count) {
    const Rates rates(plan.rates.data(), count);
    LockedRequest{policy, plan, rates, locked.full_at(), locked.extension(),
                  now,    cost}
        .Decide(surface, lane, out);
  };
  // The usual lengths are spelt out, so that their loops unroll and merge.
  if (buckets == 1) {
    decide(1);
  } else if (buckets == 2) {
    decide(2);
  } else {
    decide(buckets);
  }
  return true;
}

[[gnu::noinline, gnu::flatten]] void AcquireLayered(const PartitionKey& key,
                                                    std::uint64_t cost,
                                                    Verdict& out, Lane& lane,
                                                    Partition& partition,
                                                    Control seen) {
  SurfaceState& surface = Access::StateOf(key.surface());
  if (!TryLayered(surface, lane, partition, seen, cost, out)) [[unlikely]] {
    return AcquireAny(key, cost, out);
  }
  CountRequest(surface, lane, key.kind(), out);
}

// The common case: a known caller with one bucket and no other limit. The lock
// is held for two stores, and a refusal writes nothing shared. It hands on any
// other case, any race it loses, and to `kOnMiss` a key that `kLookUp` misses.
template <auto kLookUp, auto kOnMiss>
[[gnu::always_inline]] inline void AcquirePlain(const PartitionKey& key,
                                                std::uint64_t cost,
                                                Verdict& out) {
  SurfaceState& surface = Access::StateOf(key.surface());
  const PartitionStore& store = surface.roster().store();
  const HashedKey hashed = store.Hash(key);
  const auto [partition, seen] = (store.*kLookUp)(hashed);
  if (partition == nullptr) [[unlikely]] {
    return kOnMiss(key, cost, out);
  }
  out.fingerprint = hashed.fingerprint();

  // The policy is checked and the time read after `seen`, so neither is older
  // than what the partition's last writer saw.
  Lane* lane = surface.lanes().Own();
  if (lane == nullptr || !surface.policy().IsCurrent(lane->policy.get()))
      [[unlikely]] {
    return AcquireAny(key, cost, out);
  }
  const Policy& policy = *lane->policy;
  if (!policy.plain || !seen.ready_and_narrow(policy.parity)) [[unlikely]] {
    return AcquireLayered(key, cost, out, *lane, *partition, seen);
  }
  out.holder = {&surface, nullptr};
  const Nanos now = surface.time().Now(policy.plain_resolution);
  const Rate& rate = policy.plain_rate;
  const auto full_at = static_cast<NarrowTicks>(partition->payload());
  if (full_at < 0 || now > policy.plain_narrow_until || cost > rate.burst)
      [[unlikely]] {
    return AcquireLayered(key, cost, out, *lane, *partition, seen);
  }

  const NarrowTicks balance = BalanceAt<NarrowTicks>(rate, full_at, now);
  const auto finish = [&](const Refusal& refusal, NarrowTicks left) {
    out.rate = rate;
    out.balance = left;
    SetOutcome(policy, policy.plain_resolution, refusal, cost, 0, out);
    CountRequest(*out.holder.surface, *lane, key.kind(), out);
  };
  if (const Refusal refusal = Check<NarrowTicks>(rate, balance, cost)) {
    if (!partition->Unchanged(seen)) return AcquireAny(key, cost, out);
    return finish(refusal, balance);
  }
  const NarrowTicks spent = Spend<NarrowTicks>(rate, full_at, now, cost);
  const NarrowTicks left = balance - Price<NarrowTicks>(rate, cost);
  if (!partition->TryLock(seen)) [[unlikely]] {
    return AcquireAny(key, cost, out);
  }
  partition->Unlock(seen, static_cast<std::uint64_t>(spent));
  finish({}, left);
}

[[gnu::noinline, gnu::flatten]] void AcquireAnyName(const PartitionKey& key,
                                                    std::uint64_t cost,
                                                    Verdict& out) {
  if (key.name().size() > kMaxNameBytes) return AcquireAny(key, cost, out);
  AcquirePlain<&PartitionStore::Find, AcquireAny>(key, cost, out);
}

}  // namespace

[[gnu::flatten]] void AcquireAnonymous(SurfaceState& surface,
                                       std::uint64_t cost, Verdict& out) {
  Lane* lane = surface.lanes().Own();
  if (lane == nullptr || !surface.commons().TryRepeat(*lane, cost, out))
      [[unlikely]] {
    AcquireAnonymousAnew(surface, cost, out);
  }
}

[[gnu::flatten]] void AcquireNamed(const PartitionKey& key, std::uint64_t cost,
                                   Verdict& out) {
  if (key.name().size() > kShortName) return AcquireAnyName(key, cost, out);
  AcquirePlain<&PartitionStore::Guess, AcquireAnyName>(key, cost, out);
}

}  // namespace ration::internal
