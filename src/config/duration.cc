#include "config/duration.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

namespace ration::internal {
namespace {

// Whether each fraction in a valid duration comes to whole nanoseconds. Abseil
// drops what is finer, so its result cannot tell.
bool IsWholeNanoseconds(const std::string& text) {
  for (auto point = std::find(text.begin(), text.end(), '.');
       point != text.end(); point = std::find(point + 1, text.end(), '.')) {
    const auto unit =
        std::find_if_not(point + 1, text.end(), absl::ascii_isdigit);
    const auto unit_end =
        std::find_if_not(unit, text.end(), absl::ascii_isalpha);
    absl::Duration one;
    if (!absl::ParseDuration("1" + std::string(unit, unit_end), &one)) {
      return false;
    }
    // Long multiplication from the last digit: every step must divide by ten.
    std::int64_t carry = 0;
    for (auto digit = unit - 1; digit != point; --digit) {
      carry += (*digit - '0') * absl::ToInt64Nanoseconds(one);
      if (carry % 10 != 0) return false;
      carry /= 10;
    }
  }
  return true;
}

}  // namespace

absl::StatusOr<std::chrono::nanoseconds> ParseExactDuration(
    const std::string& text) {
  absl::Duration duration;
  if (!absl::ParseDuration(text, &duration)) {
    return absl::InvalidArgumentError(
        absl::StrCat("is not a duration; ", kDurationSpellings));
  }
  if (absl::AbsDuration(duration) >=
      absl::FromChrono(std::chrono::nanoseconds::max())) {
    return absl::InvalidArgumentError(
        absl::StrCat("is endless or too long; ", kDurationSpellings));
  }
  if (!IsWholeNanoseconds(text)) {
    return absl::InvalidArgumentError("is not a whole number of nanoseconds");
  }
  return absl::ToChronoNanoseconds(duration);
}

}  // namespace ration::internal
