#include "redis/script.h"

#include <algorithm>
#include <bit>
#include <cstddef>

namespace ration::redis {
namespace {

using internal::Rate;
using internal::Ticks;

constexpr std::string_view kScript =
#include "buckets.lua.inc"
    ;

constexpr Nanos kMicrosecond = 1000;
constexpr std::size_t kWordBytes = 8;
constexpr std::size_t kLimitBytes = 3 * kWordBytes;
// The deepest debt and a whole burst. No higher price has another effect.
constexpr Nanos kLongestSpan = 2 * kMaxFillTime.count();

std::string KeyOf(std::string_view prefix, std::string_view rest) {
  return std::string(prefix).append(":v1:").append(rest);
}

// Little-endian, on any machine.
void AppendWord(std::uint64_t word, std::string& out) {
  char bytes[kWordBytes];
  for (char& byte : bytes) {
    byte = static_cast<char>(word);
    word >>= 8;
  }
  out.append(bytes, kWordBytes);
}

void AppendNumber(Ticks number, std::string& out) {
  const auto exact = static_cast<double>(static_cast<std::int64_t>(number));
  AppendWord(std::bit_cast<std::uint64_t>(exact), out);
}

double ConsumeNumber(std::string_view& in) {
  std::uint64_t word = 0;
  for (std::size_t i = kWordBytes; i-- > 0;) {
    word = word << 8 | static_cast<unsigned char>(in[i]);
  }
  in.remove_prefix(kWordBytes);
  return std::bit_cast<double>(word);
}

std::uint64_t TicksPerMicrosecond(const Rate& rate) {
  return rate.ticks_per_ns * kMicrosecond;
}

// Parts come from the limit as configured, so that the format does not depend
// on how the core reduces it.
void AppendSpan(const Rate& rate, Ticks span, std::string& out) {
  const Ticks whole = internal::Divide(span, TicksPerMicrosecond(rate));
  AppendNumber(whole, out);
  AppendNumber((span - whole * TicksPerMicrosecond(rate)) * rate.common_factor,
               out);
}

void AppendLimits(const Step& step, std::string& out) {
  out += static_cast<char>(step.limits.size() * kLimitBytes);
  for (const Rate& rate : step.limits) {
    const Limit limit = internal::LimitOf(rate);
    AppendWord(static_cast<std::uint64_t>(limit.tokens), out);
    AppendWord(static_cast<std::uint64_t>(limit.per.count()), out);
    AppendWord(rate.burst, out);
  }
  AppendNumber(step.age / kMicrosecond, out);
  for (const Rate& rate : step.limits) {
    AppendSpan(rate, internal::Capacity(rate), out);
  }
}

bool IsExact(double number) { return number >= 0 && number <= 0x1p53; }

}  // namespace

std::string_view Script() { return kScript; }

std::string CallerKey(std::string_view prefix, const PartitionKey& key) {
  return KeyOf(prefix, ToString(key));
}

std::string TotalKey(std::string_view prefix, Surface surface) {
  return KeyOf(prefix, EscapeName(surface.name()) + "|<total>");
}

std::string ProbeKey(std::string_view prefix) {
  return KeyOf(prefix, "<probe>");
}

void AppendStep(const Step& step, std::string& request) {
  if (request.empty()) AppendLimits(step, request);
  request += static_cast<char>(step.operation);
  for (std::size_t i = 0; i < step.limits.size(); ++i) {
    const Rate& rate = step.limits[i];
    AppendSpan(rate,
               std::min(internal::Price(rate, step.tokens),
                        internal::TicksAt(rate, kLongestSpan)),
               request);
    AppendSpan(rate,
               internal::Capacity(step.reach[i]) +
                   internal::TicksAt(rate, step.deepest_debt),
               request);
    AppendNumber(Ticks{TicksPerMicrosecond(rate)} * rate.common_factor,
                 request);
  }
}

std::optional<Reading> ConsumeReading(const Step& step,
                                      std::string_view& reply) {
  if (reply.size() < 1 + kWordBytes * (1 + 2 * step.limits.size())) {
    return std::nullopt;
  }
  Reading reading{.passed = reply.front() == 1};
  reply.remove_prefix(1);
  const double idle = ConsumeNumber(reply);
  if (!IsExact(idle)) return std::nullopt;
  reading.idle = static_cast<Nanos>(idle) * kMicrosecond;
  for (std::size_t i = 0; i < step.limits.size(); ++i) {
    const Rate& rate = step.limits[i];
    const double whole = ConsumeNumber(reply);
    const double parts = ConsumeNumber(reply);
    if (!IsExact(whole) || !IsExact(parts)) return std::nullopt;
    reading.full_at[i] =
        Ticks{static_cast<std::int64_t>(whole)} * TicksPerMicrosecond(rate) +
        internal::DivideUp(static_cast<std::int64_t>(parts),
                           rate.common_factor);
  }
  return reading;
}

}  // namespace ration::redis
