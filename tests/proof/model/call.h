// One call on a limiter's only surface and what came of it, as plain values
// that can be made, recorded, printed and checked.

#ifndef RATION_TESTS_PROOF_MODEL_CALL_H_
#define RATION_TESTS_PROOF_MODEL_CALL_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "ration/config.h"
#include "ration/decision.h"
#include "ration/partition_key.h"
#include "ration/statistics.h"

namespace ration::proof {

using Duration = std::chrono::nanoseconds;

struct Caller {
  PartitionKind kind = PartitionKind::kAnonymous;
  std::string name{};

  bool anonymous() const { return kind == PartitionKind::kAnonymous; }

  friend bool operator==(const Caller&, const Caller&) = default;
  friend bool operator<(const Caller& a, const Caller& b) {
    return std::tie(a.kind, a.name) < std::tie(b.kind, b.name);
  }
};

// A ticket is a number for one request. It keeps the request's Reservation and
// Decision until it is dropped.
enum class Op : std::uint8_t {
  kTry,           // caller, tokens, ticket
  kReserve,       // caller, tokens, ticket, time (the longest wait)
  kPoll,          // ticket
  kDelay,         // ticket
  kCancel,        // ticket
  kDrop,          // ticket
  kRefund,        // caller, tokens, ticket
  kCharge,        // caller, tokens
  kReset,         // caller
  kPeek,          // caller
  kSetClock,      // time (since the limiter was made)
  kReconfigure,   // config
  kStatistics,    //
  kMostDepleted,  // tokens (how many)
};

struct Call {
  Op op;
  Caller caller{};
  std::uint64_t tokens = 1;
  int ticket = 0;
  Duration time{};
  std::shared_ptr<const SurfaceConfig> config{};
  int thread = 0;
};

// Everything that a Decision tells.
struct Answer {
  bool admitted;
  Reason reason;
  std::string limit_name;
  std::optional<Duration> retry_after;
  std::int64_t remaining;
  std::optional<Quota> quota;
  bool anonymous;
  bool overflowed;
  bool permit;
};

struct Result {
  bool ok = true;
  std::optional<Answer> answer{};
  std::uint64_t refunded = 0;
  Duration delay{};
  Balance balance{};
  std::optional<SurfaceStatistics> statistics{};
  std::vector<DepletedIdentity> depleted{};

  // Whether the call used the overflow bucket and, if no other call was under
  // way, how many identities were held just before.
  bool overflowed = false;
  std::optional<std::uint64_t> identities{};
};

// Whether a test's few names could reach the cap.
inline bool IsCapped(const SurfaceConfig& config) {
  return config.max_partitions < SurfaceConfig().max_partitions;
}

std::string ToString(const SurfaceConfig& config);
std::string ToString(const Quota& quota);
std::string ToString(const Outcomes& outcomes);
// One line. Different results print differently.
std::string ToString(const Call& call, const Result& result);

}  // namespace ration::proof

#endif  // RATION_TESTS_PROOF_MODEL_CALL_H_
