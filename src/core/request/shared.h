// Requests on a surface whose buckets are in a SharedStore. Its own buckets
// serve only while the store is away; its permits serve always.

#ifndef RATION_CORE_REQUEST_SHARED_H_
#define RATION_CORE_REQUEST_SHARED_H_

#include <cstdint>
#include <optional>

#include "absl/functional/any_invocable.h"
#include "core/surface/shared_buckets.h"
#include "ration/decision.h"
#include "ration/partition_key.h"

namespace ration::internal {

// The limits in force for `key`. Nothing for an exempt caller.
std::optional<SharedLimits> SharedLimitsOf(const PartitionKey& key);

// Both count the request. The first may block for the store's timeout.
[[gnu::noinline]] Verdict AcquireShared(const PartitionKey& key,
                                        std::uint64_t cost);
void AcquireSharedAsync(const PartitionKey& key, std::uint64_t cost,
                        absl::AnyInvocable<void(Decision)> done);

}  // namespace ration::internal

#endif  // RATION_CORE_REQUEST_SHARED_H_
