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
  // Which partition a named key leads to.
  enum class Open {
    kOrAdd,   // Its own, added if need be, or else the overflow partition.
    kIfHeld,  // Its own, or else a full stand-in that is not stored.
    kOverflow,
  };

  // `key` has a name of allowed size.
  Ledger(Lane& lane, const PartitionKey& key, Open open);

  bool anonymous() const { return anonymous_; }
  bool overflow() const { return caller_.overflow; }

  const Policy& policy() const { return *caller_.policy; }
  const Plan& plan() const { return *caller_.plan; }
  Nanos now() const { return caller_.now; }
  Rates rates() const;
  Ticks* full_at();

  // Makes room for debt, waiters and permits. False if memory ran out.
  [[nodiscard]] bool Extend();
  WaitList& waiters();
  std::int64_t in_flight();
  // Extended, if named.
  void TakePermit();

  // Locked on first use, since many callers never need it.
  Commons::Exclusive& commons();
  Books& books() { return commons().books(); }
  bool draws_on_total() const {
    return !policy().total.empty() && !plan().exempt();
  }

  // The verdict for this caller as things stand.
  Verdict Describe(const Refusal& refusal, std::uint64_t cost, bool permit);

 private:
  bool held() const { return caller_.partition.get() != nullptr; }

  SurfaceState& surface_;
  const bool anonymous_;
  std::uint32_t fingerprint_ = 0;
  OpenCaller caller_;
  // Declared after `caller_`, so that it unlocks first.
  std::optional<Commons::Exclusive> commons_;
  // Stand in for what a compact or absent partition does not have.
  WaitList no_waiters_;
  BucketStates full_buckets_{};
};

}  // namespace ration::internal

#endif  // RATION_CORE_REQUEST_LEDGER_H_
