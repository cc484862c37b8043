// What a limiter reports about itself. These are snapshots: plain values that
// refer to nothing in the limiter.

#ifndef RATION_STATISTICS_H_
#define RATION_STATISTICS_H_

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>

#include "ration/config.h"
#include "ration/decision.h"
#include "ration/partition_key.h"
#include "ration/reason.h"

namespace ration {

// What happened to the requests of one kind of partition. Each request is
// counted once; a waiting one when its wait ends.
struct Outcomes {
  using ByReason = std::array<std::uint64_t, std::size(kReasons)>;

  // Passed every limit, or exempt.
  std::uint64_t admitted = 0;
  // Indexed by Reason.
  ByReason refused_by_reason{};
  // Admitted only because of shadow mode; indexed by Reason.
  ByReason shadowed_by_reason{};

  std::uint64_t refused(Reason reason) const;
  std::uint64_t shadowed(Reason reason) const;
  // Over all reasons.
  std::uint64_t refused() const;
  std::uint64_t shadowed() const;
};

// Counts run from the limiter's creation. None is labelled by identity.
struct SurfaceStatistics {
  std::string surface;

  // Indexed by PartitionKind.
  std::array<Outcomes, std::size(kPartitionKinds)> by_kind{};
  const Outcomes& of(PartitionKind kind) const {
    return by_kind[static_cast<std::size_t>(kind)];
  }

  // Requests decided on the overflow bucket.
  std::uint64_t overflow_requests = 0;
  // Requests on a shared surface decided without its store, which was away.
  std::uint64_t store_unavailable = 0;

  // Clients and profiles held now.
  std::uint64_t identities = 0;
  // Memory taken to hold them. What a forgotten identity used is kept for the
  // next one, so this follows the peak.
  std::uint64_t bytes = 0;
  // Permits out, and requests waiting, now.
  std::uint64_t in_flight = 0;
  std::uint64_t waiting = 0;
};

// What a partition could spend now.
struct Balance {
  // Whole tokens in its tightest limit; negative in debt or while requests
  // wait. kMaxTokens for an exempt caller.
  std::int64_t tokens = 0;
  // Until all of its limits are full.
  std::chrono::nanoseconds until_full{};
  // Whole tokens in the surface's `total`, if it has one.
  std::optional<std::int64_t> total_tokens{};
  std::int64_t in_flight = 0;
  std::int64_t waiting = 0;
};

struct DepletedIdentity {
  std::string key;  // As ToString(PartitionKey) prints it.
  Quota quota;      // Of the limit of which it has used the largest share.
};

// An upper bound on SurfaceStatistics::bytes for a valid `config`, when no
// name is longer than `name_bytes`. Lengthening `caller` while the limiter runs
// can add 192 bytes an identity.
std::uint64_t WorstCaseBytes(const SurfaceConfig& config,
                             std::size_t name_bytes = kMaxNameBytes);

}  // namespace ration

#endif  // RATION_STATISTICS_H_
