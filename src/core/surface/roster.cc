#include "core/surface/roster.h"

#include <mutex>
#include <utility>

namespace ration::internal {
namespace {

// Below the cap an identity must have been full this long to be forgotten, or a
// client within its limit would be added anew for each request.
constexpr Nanos kIdleBeforeForgetting = 2'000'000'000;

// Identities weighed for each one added to a crowded segment: enough to have
// weighed them all before it splits.
constexpr std::size_t kSweepPerAdd = 8;
constexpr std::size_t kSweepPerTidy = 32;
// The bounded search at the cap.
constexpr std::size_t kSweepForRoom = 64;
constexpr int kMostBarrenSweeps = kSmallTable ? 1 : 8;

// Whether the caller's buckets have been full for `idle`.
bool FullFor(Rates rates, const Ticks* full_at, Nanos now, Nanos idle) {
  for (std::size_t i = 0; i < rates.size(); ++i) {
    if (full_at[i] + TicksAt(rates[i], idle) > TicksAt(rates[i], now)) {
      return false;
    }
  }
  return true;
}

}  // namespace

Roster::Roster(const PolicyCell& policy, TimeSource& time)
    : policy_(policy), time_(time) {
  LockedPartition().Occupy(
      overflow_, ShapeOf(PartitionKind::kClient, 1), {},
      Extension::Construct(overflow_room_, kMaxLimitsPerList));
}

void Roster::OpenIfHeld(Lane& lane, const HashedKey& hashed,
                        const PartitionKey& key, OpenCaller& caller) {
  if (!store_.FindAndLock(hashed, caller.partition)) {
    const std::lock_guard lock(store_.shard(PartitionStore::ShardOf(hashed)));
    if (!store_.FindAndLock(hashed, caller.partition)) {
      OpenAbsent(lane, key, caller);
      caller.now = time_.Now(caller.plan->resolution);
      return;
    }
  }
  Update(lane, caller);
}

void Roster::OpenAbsent(Lane& lane, const PartitionKey& key,
                        OpenCaller& caller) {
  const Policy& policy = policy_.Refresh(lane.policy);
  caller.policy = &policy;
  caller.plan = &policy.PlanOf(key);
}

void Roster::OpenOverflow(Lane& lane, OpenCaller& caller) {
  caller.partition.Lock(overflow_);
  Update(lane, caller);
}

bool Roster::FindOrAdd(Lane& lane, const HashedKey& hashed,
                       const PartitionKey& key, OpenCaller& caller) {
  OpenAbsent(lane, key, caller);
  if (caller.plan->exempt()) return false;
  Shard& shard = store_.shard(PartitionStore::ShardOf(hashed));
  if (caller.plan != &caller.policy->plans[kDefaultPlan] ||
      !SurelyOverflows(lane, shard, hashed)) {
    const std::lock_guard lock(shard);
    if (store_.FindAndLock(hashed, caller.partition) ||
        Add(lane, shard, hashed, key, caller.partition)) {
      return true;
    }
  }
  return caller.partition.Lock(overflow_);
}

bool Roster::Add(Lane& lane, Shard& shard, const HashedKey& hashed,
                 const PartitionKey& key, LockedPartition& locked) {
  // A sweep may move the lane to a newer policy. What is taken from this one
  // stays good for the new partition, since CatchUp cannot pass a locked shard.
  const Policy& policy = policy_.Refresh(lane.policy);
  const bool parity = policy.parity;
  const std::uint32_t plan = policy.PlanFor(key.kind(), key.name());
  const std::size_t buckets = policy.plans[plan].rates.size();

  if (plan == kDefaultPlan && !TakeRoom(policy.max_partitions)) {
    if (!MakeRoom(lane, shard, hashed)) return false;
  } else if (Segment& home = shard.HomeOf(hashed); shard.IsCrowded(home)) {
    Sweep(lane, shard, home, kSweepPerAdd, kIdleBeforeForgetting);
  }

  Extension* extension = nullptr;
  if (plan != kDefaultPlan) {
    extension = store_.extensions().Take(buckets);
    if (extension == nullptr) return false;
    extension->plan = plan;
  }
  if (!shard.Add(hashed, extension, locked)) {
    if (extension != nullptr) store_.extensions().Recycle(extension);
    if (plan == kDefaultPlan) capped_.fetch_sub(1, kRelaxed);
    return false;
  }
  locked.set_parity(parity);
  return true;
}

bool Roster::SurelyOverflows(Lane& lane, const Shard& shard,
                             const HashedKey& key) {
  if (lane.barren_sweeps < kMostBarrenSweeps || !IsBarren(lane)) return false;
  const std::uint64_t epoch = shard.epoch();
  return epoch % 2 == 0 && shard.Find(key).partition == nullptr &&
         capped_.load(kAcquire) >= lane.policy->max_partitions &&
         shard.epoch() == epoch;
}

bool Roster::TakeRoom(std::int64_t cap) {
  std::int64_t held = capped_.load(kRelaxed);
  while (held < cap) {
    if (capped_.compare_exchange_weak(held, held + 1, kRelease, kRelaxed)) {
      return true;
    }
  }
  return false;
}

bool Roster::MakeRoom(Lane& lane, Shard& own, const HashedKey& key) {
  if (IsBarren(lane)) return false;
  std::size_t budget = kSweepForRoom;
  const auto search = [&](Shard& shard, Segment& segment) {
    // A little at a time, since the first that can go is enough.
    for (std::size_t left = segment.size(); left > 0 && budget > 0;) {
      const Swept swept = Sweep(lane, shard, segment,
                                std::min({left, budget, kSweepPerAdd}), 0);
      left -= swept.offered;
      budget -= swept.offered;
      if (swept.forgotten > 0) lane.barren_sweeps = 0;
      if (TakeRoom(lane.policy->max_partitions)) return true;
    }
    return false;
  };
  ++lane.barren_sweeps;
  // Making room where it is taken keeps the segments evenly filled.
  if (search(own, own.HomeOf(key))) return true;
  for (std::size_t i = 1; i < PartitionStore::kShards && budget > 0; ++i) {
    Shard& other = store_.shard(PartitionStore::ShardOf(key) + i);
    // Waiting for a second shard could deadlock.
    const std::unique_lock lock(other, std::try_to_lock);
    if (lock && search(other, other.NextSegment())) return true;
  }
  return budget > 0 && search(own, own.NextSegment());
}

void Roster::Tidy(Lane& lane) {
  const Nanos now = time_.Now(policy_.Refresh(lane.policy).plain_resolution);
  // One fruitless look for each tick of the real clock is enough.
  if (now == lane.tidied_in_vain_at && !time_.injected()) return;
  Shard& shard = store_.shard(lane.next_shard++);
  const std::unique_lock lock(shard, std::try_to_lock);
  if (lock && Sweep(lane, shard, shard.NextSegment(), kSweepPerTidy,
                    kIdleBeforeForgetting)
                      .forgotten == 0) {
    lane.tidied_in_vain_at = now;
  }
}

bool Roster::IsBarren(Lane& lane) {
  // An injected clock may stand still for ever, while resets free room.
  const Nanos now = time_.Now(lane.policy->plain_resolution);
  if (std::exchange(lane.barren_time, now) != now ||
      (time_.injected() && !kSmallTable)) {
    lane.barren_sweeps = 0;
  }
  return lane.barren_sweeps >= kMostBarrenSweeps;
}

Roster::Swept Roster::Sweep(Lane& lane, Shard& shard, Segment& segment,
                            std::size_t budget, Nanos idle) {
  const Policy& policy = policy_.Refresh(lane.policy);
  const bool parity = policy.parity;
  // Only a guess, to pass over most partitions without locking them.
  const Ticks latest_full_at =
      TicksAt(policy.plain_rate, time_.Now(policy.plain_resolution)) -
      TicksAt(policy.plain_rate, idle);

  Swept swept;
  swept.offered =
      shard.Sweep(segment, budget, [&](Partition& partition, auto forget) {
        const Control seen = partition.control();
        if (seen.ready(parity) &&
            partition.CompactState(seen) > latest_full_at) {
          return;
        }
        OpenCaller caller;
        if (!caller.partition.TryLock(partition, seen)) return;
        Update(lane, caller);
        if (!caller.partition.idle() ||
            !FullFor(caller.rates(), caller.partition.full_at(), caller.now,
                     idle)) {
          return;
        }
        if (caller.partition.plan() == kDefaultPlan) {
          capped_.fetch_sub(1, kRelaxed);
        }
        forget(caller.partition);
        ++swept.forgotten;
      });
  return swept;
}

void Roster::Migrate(const Policy& policy, OpenCaller& caller) {
  LockedPartition& partition = caller.partition;
  const std::uint32_t old_plan = partition.plan();
  const Rates old_rates = policy.previous_rates[old_plan];
  const auto carry = [&](const Plan& plan) {
    const Extension* extension = partition.extension();
    return CarryOver(
        old_rates.first(std::min(old_rates.size(), partition.buckets())),
        partition.full_at(), plan.rates, plan.since,
        extension == nullptr ? 0 : extension->waiters.tokens);
  };

  std::uint32_t plan = kDefaultPlan;
  if (policy.has_tiers() && !caller.overflow) {
    Partition::NameBuffer buffer;
    plan = policy.PlanFor(KindOf(partition.get()->shape()),
                          partition.get()->Name(buffer));
  }
  BucketStates carried = carry(policy.plans[plan]);
  const std::size_t buckets = policy.plans[plan].rates.size();
  const bool compact = plan == kDefaultPlan && buckets == 1 &&
                       Partition::FitsCompact(carried[0]);
  if (!compact && !partition.Extend(store_.extensions(), buckets) &&
      partition.extension() == nullptr) {
    // With no memory, keep what a compact partition can hold.
    plan = kDefaultPlan;
    carried = carry(policy.plans[plan]);
    carried[0] = std::min(carried[0], Partition::kLargestCompactState);
  }

  std::copy_n(carried.begin(), partition.buckets(), partition.full_at());
  if (Extension* extension = partition.extension()) extension->plan = plan;
  partition.set_parity(policy.parity);
  if ((plan == kDefaultPlan) != (old_plan == kDefaultPlan)) {
    capped_.fetch_add(plan == kDefaultPlan ? 1 : -1, kRelaxed);
  }
}

void Roster::ForEach(Lane& lane, absl::FunctionRef<void(OpenCaller&)> visit) {
  store_.ForEach([&](Partition& partition) {
    OpenCaller caller;
    caller.partition.Lock(partition);
    Update(lane, caller);
    visit(caller);
  });
}

void Roster::CatchUp(Lane& lane) {
  ForEach(lane, [](OpenCaller&) {});
  OpenCaller overflow;
  OpenOverflow(lane, overflow);
}

}  // namespace ration::internal
