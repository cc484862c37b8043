// Where the token buckets of `shared` surfaces live. Most programs need only
// the implementation in <ration/redis.h>.
//
// The limiter keeps the rest: keys, tiers, exemptions, permits, shadow mode,
// statistics, and what to do while the store is away.

#ifndef RATION_SHARED_STORE_H_
#define RATION_SHARED_STORE_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ration/config.h"
#include "ration/decision.h"
#include "ration/partition_key.h"
#include "ration/reason.h"
#include "ration/statistics.h"

namespace ration {

// One caller and its limits. It borrows them for the length of a call.
struct SharedCaller {
  PartitionKey key;
  std::span<const Limit> limits;  // Not empty.
  std::span<const Limit> total;
  // For each of `total`, how many tokens below full this caller may draw it:
  // the burst, or for a stranger the share.
  std::span<const std::int64_t> total_reach;
  // The most identities of the surface that the store may keep in this process.
  std::int64_t max_partitions;
};

struct SharedAnswer {
  // kNone, kCallerRate, kTotalRate or kStoreUnavailable.
  Reason reason = Reason::kNone;
  // For a refusal: the limit's position in its list, and a positive wait.
  std::size_t limit_index = 0;
  std::chrono::nanoseconds retry_after{};
  // Of the caller's tightest limit, if known.
  std::optional<Quota> quota{};
};

// Implementations are thread-safe and throw nothing. Every call that may block
// must return within the store's deadline.
class SharedStore {
 public:
  virtual ~SharedStore() = default;

  // What this store cannot do of a valid `config`.
  virtual std::vector<ConfigFault> FindFaults(const Config& config) const = 0;

  virtual WhenUnavailable when_unavailable() const = 0;

  // The answer, if it is a refusal or an outage already known to this process.
  // Never blocks. Here and below, `cost` is from 1 to the smallest burst or
  // reach.
  virtual std::optional<SharedAnswer> Recall(const SharedCaller& caller,
                                             std::uint64_t cost) = 0;

  // Spends `cost` from all of the limits or from none. May block.
  virtual SharedAnswer Acquire(const SharedCaller& caller,
                               std::uint64_t cost) = 0;

  // The same without blocking. `done` runs once, on any thread, within the
  // deadline and with none of the store's locks held. It may drop the last
  // reference to the store.
  virtual void AcquireAsync(const SharedCaller& caller, std::uint64_t cost,
                            absl::AnyInvocable<void(SharedAnswer)> done) = 0;

  // As the Limiter's methods of these names; Peek leaves `in_flight` and
  // `waiting` alone. They may block, and give Unavailable during an outage.
  virtual absl::Status Refund(const SharedCaller& caller,
                              std::uint64_t tokens) = 0;
  virtual absl::Status Charge(const SharedCaller& caller,
                              std::uint64_t tokens) = 0;
  virtual absl::Status Reset(const SharedCaller& caller) = 0;
  virtual absl::StatusOr<Balance> Peek(const SharedCaller& caller) = 0;
};

}  // namespace ration

#endif  // RATION_SHARED_STORE_H_
