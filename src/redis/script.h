// The client's half of buckets.lua: keys, requests and replies. Pure functions.

#ifndef RATION_REDIS_SCRIPT_H_
#define RATION_REDIS_SCRIPT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/bucket/buckets.h"
#include "ration/partition_key.h"

namespace ration::redis {

using internal::BucketStates;
using internal::Nanos;
using internal::Rates;

std::string_view Script();

// Names are escaped, so no key has a hash tag and no two collide.
std::string CallerKey(std::string_view prefix, const PartitionKey& key);
std::string TotalKey(std::string_view prefix, Surface surface);
std::string ProbeKey(std::string_view prefix);

enum class Operation : std::uint8_t {
  kLook = 0,
  kTake = 1,    // From every bucket or from none.
  kCharge = 2,  // As much as each bucket's ceiling allows.
  kGiveBack = 3,
};

// One operation on one key. With no `limits` it deletes the key.
struct Step {
  std::string_view key;
  Rates limits{};
  Nanos age = 0;  // How long `limits` have been in force.
  Operation operation = Operation::kLook;
  std::uint64_t tokens = 0;
  // No bucket is drawn further below full than the burst in `reach` and then
  // `deepest_debt` of refill.
  Rates reach{};
  Nanos deepest_debt = 0;
};

// What a step found.
struct Reading {
  bool passed = false;     // For kTake.
  Nanos idle = 0;          // Since the key was last written.
  BucketStates full_at{};  // After the step, which is at time 0.
};

// Whether a request that `first` began can also carry `next`, on the same key.
inline bool CanShareRequest(const Step& first, const Step& next) {
  return !first.limits.empty() && first.limits.data() == next.limits.data();
}

// Appends `step` to a request, or begins an empty one with it.
void AppendStep(const Step& step, std::string& request);

// Removes the part of `reply` that answers `step`. Nothing if it is malformed.
std::optional<Reading> ConsumeReading(const Step& step,
                                      std::string_view& reply);

}  // namespace ration::redis

#endif  // RATION_REDIS_SCRIPT_H_
