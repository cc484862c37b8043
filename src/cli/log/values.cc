#include "cli/log/values.h"

#include <algorithm>
#include <cstddef>
#include <limits>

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

void AppendDigit(Decimal& number, char digit) {
  number.too_large |=
      __builtin_mul_overflow(number.magnitude, 10U, &number.magnitude) ||
      __builtin_add_overflow(number.magnitude, digit - '0', &number.magnitude);
}

}  // namespace

std::optional<Decimal> ParseDecimal(std::string_view text, int shift) {
  Decimal number = {.negative = Take(text, '-')};
  const std::string_view whole = TakeDigits(text);
  if (whole.empty()) return std::nullopt;
  std::string_view fraction;
  if (Take(text, '.')) {
    fraction = TakeDigits(text);
    if (fraction.empty()) return std::nullopt;
  }
  // Digits that stand before the point once it has moved.
  std::int64_t places = std::ssize(whole) + shift;
  if (Take(text, 'e') || Take(text, 'E')) {
    const std::optional<std::int64_t> exponent = TakeExponent(text);
    if (!exponent) return std::nullopt;
    places += *exponent;
  }
  if (!text.empty()) return std::nullopt;

  for (const std::string_view digits : {whole, fraction}) {
    for (const char digit : digits) {
      if (places-- > 0) {
        AppendDigit(number, digit);
      } else {
        number.rounded |= digit != '0';
      }
    }
  }
  for (; places > 0 && number.magnitude != 0 && !number.too_large; --places) {
    AppendDigit(number, '0');
  }
  number.negative &= number.magnitude != 0 || number.rounded;
  return number;
}

std::optional<nanoseconds> ParseSeconds(std::string_view text) {
  const std::optional<Decimal> number = ParseDecimal(text, 9);
  if (!number || number->too_large ||
      number->magnitude > std::numeric_limits<std::int64_t>::max()) {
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
  const std::optional<nanoseconds> seconds =
      ParseSeconds(rest.substr(0, rest.size() - zone.size()));
  if (!seconds || *seconds >= std::chrono::seconds(61) ||
      zone.size() >= std::size(" +00:00") ||
      zone.find('\0') != std::string_view::npos) {
    return std::nullopt;
  }

  minute_.assign(minute).append(zone);
  if (minute_[10] == ' ' || minute_[10] == 't') minute_[10] = 'T';
  auto known = minutes_.find(minute_);
  if (known == minutes_.end()) {
    absl::Time start;
    if (!absl::ParseTime("%Y-%m-%dT%H:%M %Ez", minute_, &start, nullptr)) {
      return std::nullopt;
    }
    if (minutes_.size() == kMinutesRemembered) minutes_.clear();
    known = minutes_.emplace(minute_, start).first;
  }
  // Unix time has no leap second, so the clock stands still during one.
  const nanoseconds time =
      absl::ToChronoNanoseconds(known->second - absl::UnixEpoch() +
                                absl::FromChrono(std::min<nanoseconds>(
                                    *seconds, std::chrono::minutes(1))));
  if (time == nanoseconds::min() || time == nanoseconds::max()) {
    return std::nullopt;
  }
  return time;
}

}  // namespace ration::cli
