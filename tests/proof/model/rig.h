#ifndef RATION_TESTS_PROOF_MODEL_RIG_H_
#define RATION_TESTS_PROOF_MODEL_RIG_H_

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "proof/model/call.h"
#include "ration/limiter.h"

namespace ration::proof {

// Makes Calls on a real limiter, through its public API alone. Thread-safe for
// calls that use different tickets.
class Rig {
 public:
  // Tickets run from 0 to `tickets` - 1. `set_clock` carries out kSetClock.
  Rig(const SurfaceConfig& config, std::shared_ptr<Clock> clock,
      std::function<void(Duration)> set_clock, int tickets);

  Result Run(const Call& call);

  // Run for when no other call is under way. It also finds out whether a call
  // that gives no decision used the overflow bucket.
  Result RunAlone(const Call& call);

  // Tickets stay, and can still be polled, cancelled and dropped.
  void DestroyLimiter() { limiter_.reset(); }

 private:
  struct Ticket {
    std::optional<Reservation> reservation;
    std::optional<Decision> decision;
  };

  PartitionKey KeyOf(const Caller& caller) const;
  Ticket& TicketOf(const Call& call);

  std::function<void(Duration)> set_clock_;
  std::unique_ptr<Limiter> limiter_;
  Surface api_;
  bool capped_;
  std::vector<Ticket> tickets_;
};

}  // namespace ration::proof

#endif  // RATION_TESTS_PROOF_MODEL_RIG_H_
