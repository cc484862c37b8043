#ifndef RATION_CORE_REQUEST_LEDGER_H_
#define RATION_CORE_REQUEST_LEDGER_H_

#include <cstdint>
#include <optional>

#include "core/surface/commons.h"
#include "core/surface/roster.h"
#include "core/surface/surface_state.h"
#include "ration/partition_key.h"

namespace ration::internal {

// Exclusive and exact use of one caller's state, anonymous or not, for work
// that is rarer than a request: waiting, settling and inspecting.
class Ledger {
 public:
  enum class IfAbsent { kAdd, kTreatAsFull };

  // `key` has a name of allowed size.
  Ledger(Lane& lane, const PartitionKey& key, IfAbsent if_absent);
  // For a partition that cannot have been forgotten; null is the anonymous one.
  Ledger(SurfaceState& surface, Lane& lane, Partition* partition);

  SurfaceState& surface() const { return surface_; }
  bool anonymous() const { return anonymous_; }
  // Null for the anonymous partition and for an identity that is not held.
  Partition* partition() const { return caller_.partition.get(); }

  const Policy& policy() const { return *caller_.policy; }
  const Plan& plan() const { return *caller_.plan; }
  Nanos now() const { return caller_.now; }
  Rates rates() const;
  Ticks* full_at();

  // Makes room for debt and for a changed account. False if memory ran out.
  [[nodiscard]] bool Extend();
  Account& account();

  // Locked on first use, since many callers never need it.
  Commons::Exclusive& commons();
  Books& books() { return commons().books(); }
  bool draws_on_total() const {
    return !policy().total.empty() && !plan().exempt();
  }

  // The verdict for this caller as things stand.
  Verdict Describe(const Refusal& refusal, std::uint64_t cost, bool permit);

 private:
  void OpenAnonymous();

  SurfaceState& surface_;
  const bool anonymous_;
  OpenCaller caller_;
  // Declared after `caller_`, so that it unlocks first.
  std::optional<Commons::Exclusive> commons_;
  // Stand in for what a compact or absent partition does not have.
  Account no_account_;
  BucketStates full_buckets_{};
};

}  // namespace ration::internal

#endif  // RATION_CORE_REQUEST_LEDGER_H_
