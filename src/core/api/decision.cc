#include "ration/decision.h"

#include <ostream>

#include "absl/strings/str_cat.h"
#include "core/request/quota.h"

namespace ration {

std::string_view ToString(Reason reason) {
  switch (reason) {
    case Reason::kNone:
      return "none";
    case Reason::kCallerRate:
      return "caller_rate";
    case Reason::kTotalRate:
      return "total_rate";
    case Reason::kNever:
      return "never";
    case Reason::kCallerInFlight:
      return "caller_in_flight";
    case Reason::kTotalInFlight:
      return "total_in_flight";
    case Reason::kQueueFull:
      return "queue_full";
    case Reason::kCancelled:
      return "cancelled";
    case Reason::kNameTooLong:
      return "name_too_long";
    case Reason::kStoreUnavailable:
      return "store_unavailable";
    case Reason::kWaitNotShared:
      return "wait_not_shared";
  }
  return "unknown";
}

std::ostream& operator<<(std::ostream& out, Reason reason) {
  return out << ToString(reason);
}

std::string Decision::limit_name() const {
  using internal::Verdict;
  switch (reason()) {
    case Reason::kCallerRate:
    case Reason::kTotalRate:
    case Reason::kNever:
      if (Has(Verdict::kShare)) return "anonymous_percent";
      return absl::StrCat(Has(Verdict::kTotal) ? "total"
                          : anonymous()        ? "anonymous"
                                               : "caller",
                          "[", int{verdict_.limit_index}, "]");
    case Reason::kCallerInFlight:
      return "max_in_flight_per_caller";
    case Reason::kTotalInFlight:
      return Has(Verdict::kShare) ? "anonymous_percent" : "max_in_flight";
    default:
      return "";
  }
}

std::int64_t Decision::remaining() const {
  if (verdict_.rate.burst == 0) {
    return reason() == Reason::kNone ? kMaxTokens : 0;
  }
  return std::max<std::int64_t>(
      internal::WholeTokens(verdict_.rate, verdict_.balance), 0);
}

std::optional<Quota> Decision::quota() const {
  if (verdict_.rate.burst == 0) return std::nullopt;
  return internal::QuotaOf(verdict_.rate, verdict_.balance);
}

}  // namespace ration
