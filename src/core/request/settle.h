// Changing and reading a partition outside a request. See the Limiter methods
// of the same names.

#ifndef RATION_CORE_REQUEST_SETTLE_H_
#define RATION_CORE_REQUEST_SETTLE_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ration/internal/verdict.h"
#include "ration/partition_key.h"
#include "ration/statistics.h"

namespace ration::internal {

absl::StatusOr<std::uint64_t> Refund(const PartitionKey& key, Verdict& verdict,
                                     std::uint64_t tokens);
absl::Status Charge(const PartitionKey& key, std::uint64_t tokens);
absl::Status Reset(const PartitionKey& key);
absl::StatusOr<Balance> Peek(const PartitionKey& key);

}  // namespace ration::internal

#endif  // RATION_CORE_REQUEST_SETTLE_H_
