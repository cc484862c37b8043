#ifndef RATION_CORE_SURFACE_ROSTER_H_
#define RATION_CORE_SURFACE_ROSTER_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "core/base/sync.h"
#include "core/policy/policy.h"
#include "core/store/partition_store.h"
#include "core/surface/lane.h"
#include "core/time/time_source.h"

namespace ration::internal {

// A client or profile, locked and up to date. `partition` is empty for one that
// is exempt or was not found. The pointers are into the lane's policy, and good
// until the lane is next given to the Roster.
struct OpenCaller {
  LockedPartition partition;
  const Policy* policy = nullptr;
  const Plan* plan = nullptr;
  // Read under the lock, so it is no older than anything in the buckets.
  Nanos now = 0;
  bool overflow = false;

  // Fewer than the plan's only if memory ran out when the plan changed.
  Rates rates() const {
    return Rates(plan->rates)
        .first(std::min(plan->rates.size(), partition.buckets()));
  }
};

// Whether a request at `now` under `plan` is too much for a compact partition.
inline bool NeedsExtension(const Plan& plan, Nanos now) {
  return plan.extended || (now > plan.narrow_until &&
                           !Partition::FitsCompact(TicksAt(plan.rates[0], now) +
                                                   Capacity(plan.rates[0])));
}

// Which identities a surface holds: adds them up to the cap, forgets them when
// they are full, and carries them over to a new policy. Thread-safe.
//
// Invariant: a partition runs on the policy in force or on the one before it.
// The policy is read after the partition's lock or its shard's is taken, and no
// policy is published until CatchUp has finished for the last.
class Roster {
 public:
  Roster(const PolicyCell& policy, TimeSource& time);

  PartitionStore& store() { return store_; }

  // Ready to spend from: added if need be, or else the overflow partition.
  [[gnu::always_inline]] void Open(Lane& lane, const HashedKey& hashed,
                                   const PartitionKey& key,
                                   OpenCaller& caller) {
    if (!store_.FindAndLock(hashed, caller.partition) &&
        !FindOrAdd(lane, hashed, key, caller)) {
      return;
    }
    Update(lane, caller);
    if (!Fit(caller)) [[unlikely]] {
      caller.partition.Unlock();
      OpenOverflow(lane, caller);
    }
  }

  // Stores nothing.
  void OpenIfHeld(Lane& lane, const HashedKey& hashed, const PartitionKey& key,
                  OpenCaller& caller);

  [[gnu::noinline]] void OpenOverflow(Lane& lane, OpenCaller& caller);

  // Forgets a few long-idle identities, if there are any.
  [[gnu::noinline]] void Tidy(Lane& lane);

  // Opens every client and profile in turn, some perhaps twice.
  void ForEach(Lane& lane, absl::FunctionRef<void(OpenCaller&)> visit);

  // Moves every partition to the policy in force.
  void CatchUp(Lane& lane);

 private:
  // Sets everything in `caller` from its locked partition.
  void Update(Lane& lane, OpenCaller& caller) {
    const Policy& policy = policy_.Refresh(lane.policy);
    caller.overflow = caller.partition.get() == &overflow_;
    if (caller.partition.parity() != policy.parity) [[unlikely]] {
      Migrate(policy, caller);
    }
    caller.policy = &policy;
    caller.plan = &policy.plans[caller.partition.plan()];
    caller.now = time_.Now(caller.plan->resolution);
  }

  // Gives the partition the form that its plan needs. False if memory ran out.
  bool Fit(OpenCaller& caller) {
    const Plan& plan = *caller.plan;
    if (NeedsExtension(plan, caller.now)) {
      return caller.partition.Extend(store_.extensions(), plan.rates.size());
    }
    if (caller.partition.extension() != nullptr && !caller.overflow) {
      caller.partition.Shrink(store_.extensions());
    }
    return true;
  }

  // False, with nothing locked, for an exempt caller.
  [[gnu::noinline]] bool FindOrAdd(Lane& lane, const HashedKey& hashed,
                                   const PartitionKey& key, OpenCaller& caller);
  bool Add(Lane& lane, Shard& shard, const HashedKey& hashed,
           const PartitionKey& key, LockedPartition& locked);
  void OpenAbsent(Lane& lane, const PartitionKey& key, OpenCaller& caller);
  [[gnu::noinline]] void Migrate(const Policy& policy, OpenCaller& caller);

  // True if `key` is not held and would find no room, learnt without a lock.
  bool SurelyOverflows(Lane& lane, const Shard& shard, const HashedKey& key);
  bool TakeRoom(std::int64_t cap);
  bool MakeRoom(Lane& lane, Shard& own, const HashedKey& key);

  struct Swept {
    std::size_t offered = 0;
    std::size_t forgotten = 0;
  };
  // Forgets those of up to `budget` identities that have been full for `idle`.
  Swept Sweep(Lane& lane, Shard& shard, Segment& segment, std::size_t budget,
              Nanos idle);
  // Whether this thread has lately swept in vain, at this reading of the clock.
  bool IsBarren(Lane& lane);

  const PolicyCell& policy_;
  TimeSource& time_;
  PartitionStore store_;

  // Identities on the default plan, which alone count towards the cap. Taking
  // room is a release, like any change under a shard's lock; see Shard::epoch.
  alignas(kCacheLine) Atomic<std::int64_t> capped_{0};

  // Always extended, into room of its own, so it works when memory has run out.
  alignas(2 * kCacheLine) Partition overflow_;
  alignas(2 * kCacheLine) std::byte
      overflow_room_[Extension::Bytes(kMaxLimitsPerList)];
};

}  // namespace ration::internal

#endif  // RATION_CORE_SURFACE_ROSTER_H_
