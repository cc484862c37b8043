// Why a request was refused. Plain values, safe to use from any thread.

#ifndef RATION_REASON_H_
#define RATION_REASON_H_

#include <cstdint>
#include <iosfwd>
#include <string_view>

namespace ration {

enum class Reason : std::uint8_t {
  kNone,              // Not refused.
  kCallerRate,        // A `caller` or `anonymous` limit. Has a retry time.
  kTotalRate,         // `total`, or strangers' share of it. Has a retry time.
  kNever,             // The cost is above a burst, so no wait can help.
  kCallerInFlight,    // `max_in_flight_per_caller`.
  kTotalInFlight,     // `max_in_flight`, or strangers' share of it.
  kQueueFull,         // No place to wait. Has a retry time.
  kCancelled,         // The wait was stopped, or the limiter destroyed.
  kNameTooLong,       // Over kMaxNameBytes.
  kStoreUnavailable,  // The shared store is away: WhenUnavailable::kRefuse.
  kWaitNotShared,     // Waiting was asked of a shared surface.
};

inline constexpr Reason kReasons[] = {
    Reason::kNone,           Reason::kCallerRate,
    Reason::kTotalRate,      Reason::kNever,
    Reason::kCallerInFlight, Reason::kTotalInFlight,
    Reason::kQueueFull,      Reason::kCancelled,
    Reason::kNameTooLong,    Reason::kStoreUnavailable,
    Reason::kWaitNotShared};

// A stable snake_case name: "none", "caller_rate", "never" and so on.
std::string_view ToString(Reason reason);
std::ostream& operator<<(std::ostream& out, Reason reason);

}  // namespace ration

#endif  // RATION_REASON_H_
