#include "cli/log/values.h"

#include <algorithm>
#include <cstddef>
#include <limits>

#include "absl/numeric/int128.h"
#include "absl/time/time.h"

namespace ration::cli {
namespace {

using std::chrono::nanoseconds;

constexpr std::size_t kMinutesRemembered = 1024;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool Take(std::string_view& text, char wanted) {
  if (text.empty() || text.front() != wanted) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view TakeDigits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && IsDigit(text[count])) ++count;
  const std::string_view digits(text.data(), count);
  text.remove_prefix(count);
  return digits;
}

// What follows the `e`, held to more than any line has digits.
std::optional<std::int64_t> TakeExponent(std::string_view& text) {
  const bool negative = !Take(text, '+') && Take(text, '-');
  const std::string_view digits = TakeDigits(text);
  if (digits.empty()) return std::nullopt;
  std::int64_t exponent = 0;
  for (const char digit : digits) {
    exponent = std::min<std::int64_t>(exponent * 10 + (digit - '0'), 1 << 30);
  }
  return negative ? -exponent : exponent;
}

struct Numeral {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  std::int64_t exponent = 0;
};

[[gnu::always_inline]] inline bool Split(std::string_view text,
                                         Numeral& numeral) {
  numeral.negative = Take(text, '-');
  numeral.whole = TakeDigits(text);
  if (Take(text, '.')) {
    numeral.fraction = TakeDigits(text);
    if (numeral.fraction.empty()) return false;
  }
  if (Take(text, 'e') || Take(text, 'E')) {
    const std::optional<std::int64_t> exponent = TakeExponent(text);
    if (!exponent) return false;
    numeral.exponent = *exponent;
  }
  return !numeral.whole.empty() && text.empty();
}

// False on overflow.
bool AppendDigit(std::uint64_t& number, char digit) {
  constexpr std::uint64_t kMax = std::numeric_limits<std::uint64_t>::max();
  const auto value = static_cast<std::uint64_t>(digit - '0');
  if (number >= kMax / 10 && number > (kMax - value) / 10) return false;
  number = number * 10 + value;
  return true;
}

}  // namespace

bool IsJsonNumber(std::string_view text) {
  Numeral numeral;
  return Split(text, numeral) &&
         (numeral.whole.size() == 1 || numeral.whole.front() != '0');
}

std::optional<Decimal> ParseDecimal(std::string_view text, int shift) {
  Numeral numeral;
  if (!Split(text, numeral)) return std::nullopt;
  // Digits that stand before the point once it has moved.
  std::int64_t places = std::ssize(numeral.whole) + numeral.exponent + shift;
  std::uint64_t magnitude = 0;
  bool rounded = false;
  for (const std::string_view digits : {numeral.whole, numeral.fraction}) {
    for (const char digit : digits) {
      if (places-- <= 0) {
        rounded |= digit != '0';
      } else if (!AppendDigit(magnitude, digit)) {
        return std::nullopt;
      }
    }
  }
  for (; places > 0 && magnitude != 0; --places) {
    if (!AppendDigit(magnitude, '0')) return std::nullopt;
  }
  return Decimal{magnitude, numeral.negative && magnitude != 0, rounded};
}

[[gnu::flatten]] std::optional<nanoseconds> ParseSeconds(
    std::string_view text) {
  const std::optional<Decimal> number = ParseDecimal(text, 9);
  if (!number || number->magnitude > std::numeric_limits<std::int64_t>::max()) {
    return std::nullopt;
  }
  const nanoseconds length(number->magnitude);
  return number->negative ? -length : length;
}

std::optional<nanoseconds> TimeParser::Parse(std::string_view text) {
  constexpr std::size_t kColon = std::size("2027-01-02T03:04") - 1;
  return text.size() > kColon && text[kColon] == ':' ? ParseRfc3339(text)
                                                     : ParseSeconds(text);
}

std::optional<nanoseconds> TimeParser::ParseRfc3339(std::string_view text) {
  const std::string_view minute = text.substr(0, 16);
  const std::string_view rest = text.substr(17);
  std::string_view zone = rest;
  if (TakeDigits(zone).size() != 2) return std::nullopt;
  if (Take(zone, '.')) TakeDigits(zone);
  if (zone.size() >= std::size(" +00:00")) return std::nullopt;
  const std::optional<nanoseconds> seconds =
      ParseSeconds(rest.substr(0, rest.size() - zone.size()));
  if (!seconds || *seconds >= std::chrono::seconds(61) ||
      !MoveTo(minute, zone)) {
    return std::nullopt;
  }
  // Unix time has no leap second, so the clock stands still during one.
  const absl::int128 time =
      absl::int128(minute_start_) * 1'000'000'000 +
      std::min<nanoseconds>(*seconds, std::chrono::minutes(1)).count();
  if (time != static_cast<std::int64_t>(time)) return std::nullopt;
  return nanoseconds(static_cast<std::int64_t>(time));
}

bool TimeParser::MoveTo(std::string_view minute, std::string_view zone) {
  if (minute_.size() == minute.size() + zone.size() &&
      minute_.starts_with(minute) && minute_.ends_with(zone)) {
    return true;
  }
  auto known = minutes_.find(minute_.assign(minute).append(zone));
  if (known == minutes_.end()) {
    const char* format =
        minute[10] == ' ' ? "%Y-%m-%d %H:%M %Ez" : "%Y-%m-%d%ET%H:%M %Ez";
    absl::Time start;
    // Abseil would stop reading at a zero byte.
    if (minute_.find('\0') != std::string::npos ||
        !absl::ParseTime(format, minute_, &start, nullptr)) {
      minute_.clear();
      return false;
    }
    if (minutes_.size() == kMinutesRemembered) minutes_.clear();
    known = minutes_.emplace(minute_, absl::ToUnixSeconds(start)).first;
  }
  minute_start_ = known->second;
  return true;
}

}  // namespace ration::cli
