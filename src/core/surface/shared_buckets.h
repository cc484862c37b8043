// What the core needs of a SharedStore: the token buckets of one surface. The
// core keeps the rest: tiers, exemptions, permits, shadow mode, statistics, and
// what to do while the store is away.

#ifndef RATION_CORE_SURFACE_SHARED_BUCKETS_H_
#define RATION_CORE_SURFACE_SHARED_BUCKETS_H_

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/bucket/buckets.h"
#include "ration/config.h"
#include "ration/partition_key.h"
#include "ration/reason.h"

namespace ration::internal {

// The limits that one caller meets.
struct SharedLimits {
  Rates own;  // Not empty.
  Rates total;
  // `total` with bursts cut to what this caller may draw.
  Rates reach;
  bool may_owe_total;      // Whether a late charge may go past `reach`.
  std::uint64_t revision;  // Differs whenever the limits may.
  // The most identities that the store may keep in this process.
  std::int64_t max_partitions;

  // Recall is given neither of these.
  Nanos age = 0;                        // How long they have been in force.
  std::shared_ptr<const void> owner{};  // Keeps the rates alive.
};

struct SharedAnswer {
  // kNone, kCallerRate, kTotalRate or kStoreUnavailable.
  Reason reason = Reason::kNone;
  // For a refusal by a rate: which limit of its list, and a positive wait.
  std::uint8_t limit_index = 0;
  Nanos wait = 0;
  // The caller's buckets after the request, and the time on their scale.
  Nanos now = 0;
  BucketStates full_at{};
};

// The states of a caller's buckets and of `total`, at time 0.
struct SharedStates {
  BucketStates own{};
  BucketStates total{};
};

// Thread-safe. A method that blocks does so for no longer than the store's
// timeout. Keys are borrowed for the length of a call, and a `cost` is from 1
// to the smallest burst in `own` and `reach`.
class SharedBuckets {
 public:
  virtual ~SharedBuckets() = default;

  virtual WhenUnavailable when_unavailable() const = 0;

  // The answer, if it is a refusal or an outage already known to this process.
  // Neither blocks nor allocates.
  virtual std::optional<SharedAnswer> Recall(const PartitionKey& key,
                                             const SharedLimits& limits,
                                             std::uint64_t cost) = 0;

  // Spends `cost` from all of the limits or from none. Blocks.
  virtual SharedAnswer Acquire(const PartitionKey& key, SharedLimits limits,
                               std::uint64_t cost) = 0;

  // The same without blocking. `done` runs once, on any thread, by the deadline
  // and with no lock held. It may destroy this object and the store.
  virtual void AcquireAsync(
      const PartitionKey& key, SharedLimits limits, std::uint64_t cost,
      absl::AnyInvocable<void(const SharedAnswer&)> done) = 0;

  // Blocks until every `done` has returned, apart from those that this call is
  // made from.
  virtual void AwaitAnswers() = 0;

  // As the Limiter's methods of these names. They block, and give Unavailable
  // during an outage.
  virtual absl::Status Refund(const PartitionKey& key, SharedLimits limits,
                              std::uint64_t tokens) = 0;
  virtual absl::Status Charge(const PartitionKey& key, SharedLimits limits,
                              std::uint64_t tokens) = 0;
  virtual absl::Status Reset(const PartitionKey& key, SharedLimits limits) = 0;
  virtual absl::StatusOr<SharedStates> Peek(const PartitionKey& key,
                                            SharedLimits limits) = 0;
};

}  // namespace ration::internal

#endif  // RATION_CORE_SURFACE_SHARED_BUCKETS_H_
