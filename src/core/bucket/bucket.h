// The arithmetic of one token bucket: pure, exact and in integers.
//
// A bucket's whole state is `full_at`, the moment it is full again, in ticks.
// Any moment in the past means full. A nanosecond and a token are both whole
// numbers of ticks, so nothing is rounded until a figure is reported.
//
// Nothing overflows: times stay below 2^65 ns and there are fewer than 2^40
// ticks to a nanosecond; costs stay below 2^64 and tokens below 2^55 ticks.

#ifndef RATION_CORE_BUCKET_BUCKET_H_
#define RATION_CORE_BUCKET_BUCKET_H_

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <type_traits>

#include "ration/config.h"
#include "ration/internal/verdict.h"

namespace ration::internal {

// A time on the limiter's clock, never negative, or a span of it.
using Nanos = std::int64_t;

inline constexpr Nanos kForever = std::numeric_limits<Nanos>::max();

// The steps that decide a request can also work in 64 bits, which is several
// times quicker, for whoever asks by name and has checked NarrowUntil.
using NarrowTicks = std::int64_t;
template <typename T>
using Exactly = std::type_identity_t<T>;

template <typename T>
constexpr T Multiply(std::uint64_t a, std::uint64_t b) {
  return static_cast<T>(a) * static_cast<T>(b);
}

constexpr std::int64_t Saturate(Ticks value) {
  return static_cast<std::int64_t>(
      std::clamp<Ticks>(value, -kForever, kForever));
}

// `time + span`, stopping at the end of time.
constexpr Nanos After(Nanos time, Nanos span) {
  return Saturate(Ticks{time} + span);
}

// For `dividend >= 0`. Most figures fit the far quicker 64-bit division.
constexpr Ticks Divide(Ticks dividend, std::uint64_t divisor) {
  if (dividend >> 64 == 0) [[likely]] {
    return static_cast<std::uint64_t>(dividend) / divisor;
  }
  return dividend / divisor;
}

constexpr Ticks DivideUp(Ticks dividend, std::uint64_t divisor) {
  return divisor == 1 ? dividend : Divide(dividend + divisor - 1, divisor);
}

// For positive `tokens`, `per` and `burst`.
constexpr Rate RateOf(const Limit& limit) {
  const auto tokens = static_cast<std::uint64_t>(limit.tokens);
  const auto per = static_cast<std::uint64_t>(limit.per.count());
  const std::uint64_t factor = std::gcd(tokens, per);
  return {tokens / factor, per / factor,
          static_cast<std::uint64_t>(limit.burst.value_or(limit.tokens)),
          factor};
}

constexpr Limit LimitOf(const Rate& rate) {
  return {static_cast<std::int64_t>(rate.ticks_per_ns * rate.common_factor),
          std::chrono::nanoseconds(rate.ticks_per_token * rate.common_factor),
          static_cast<std::int64_t>(rate.burst)};
}

template <typename T = Ticks>
constexpr T TicksAt(const Rate& rate, Nanos time) {
  return Multiply<T>(static_cast<std::uint64_t>(time), rate.ticks_per_ns);
}

template <typename T = Ticks>
constexpr T Price(const Rate& rate, std::uint64_t tokens) {
  return Multiply<T>(tokens, rate.ticks_per_token);
}

template <typename T = Ticks>
constexpr T Capacity(const Rate& rate) {
  return Price<T>(rate, rate.burst);
}

// The last time at which NarrowTicks hold every figure of a request, given a
// state that fits and a cost within the burst. Negative if there is none.
constexpr Nanos NarrowUntil(const Rate& rate) {
  const Ticks room = std::numeric_limits<NarrowTicks>::max() - Capacity(rate);
  return room < 0 ? -1 : static_cast<Nanos>(Divide(room, rate.ticks_per_ns));
}

// How long it takes to gain `ticks`, rounded up; 0 if they are not positive.
constexpr Nanos TimeToEarn(const Rate& rate, Ticks ticks) {
  return ticks <= 0 ? 0 : Saturate(DivideUp(ticks, rate.ticks_per_ns));
}

// Rounded down, also in debt.
constexpr Ticks FloorTokens(const Rate& rate, Ticks balance) {
  return balance >= 0 ? Divide(balance, rate.ticks_per_token)
                      : -DivideUp(-balance, rate.ticks_per_token);
}

constexpr std::int64_t WholeTokens(const Rate& rate, Ticks balance) {
  return Saturate(FloorTokens(rate, balance));
}

// Whether the first balance is fewer tokens than the second, fractions
// included.
template <typename T>
constexpr bool HoldsFewer(const Rate& a, Exactly<T> in_a, const Rate& b,
                          Exactly<T> in_b) {
  if constexpr (std::is_same_v<T, Ticks>) {
    // Only the fractions are small enough to multiply.
    const Ticks whole_a = FloorTokens(a, in_a);
    const Ticks whole_b = FloorTokens(b, in_b);
    if (whole_a != whole_b) return whole_a < whole_b;
    in_a -= whole_a * a.ticks_per_token;
    in_b -= whole_b * b.ticks_per_token;
  }
  return Ticks{in_a} * Price<T>(b, 1) < Ticks{in_b} * Price<T>(a, 1);
}

// What the bucket holds at `now`; negative in debt.
template <typename T = Ticks>
constexpr T BalanceAt(const Rate& rate, Exactly<T> full_at, Nanos now) {
  const T ticks = TicksAt<T>(rate, now);
  return Capacity<T>(rate) - (std::max(full_at, ticks) - ticks);
}

// The state after spending `cost` at `now`, whether or not it is there.
template <typename T = Ticks>
constexpr T Spend(const Rate& rate, Exactly<T> full_at, Nanos now,
                  std::uint64_t cost) {
  return std::max(full_at, TicksAt<T>(rate, now)) + Price<T>(rate, cost);
}

// The state after `tokens` come back. No state is fuller than full.
constexpr Ticks Restore(const Rate& rate, Ticks full_at, std::uint64_t tokens) {
  return std::max<Ticks>(full_at - Price(rate, tokens), 0);
}

// The state in the ticks of another rate, full at the same moment.
constexpr Ticks Rescale(const Rate& from, const Rate& to, Ticks full_at) {
  const Ticks whole_ns = Divide(full_at, from.ticks_per_ns);
  const Ticks rest = full_at - whole_ns * from.ticks_per_ns;
  return whole_ns * to.ticks_per_ns +
         DivideUp(rest * to.ticks_per_ns, from.ticks_per_ns);
}

}  // namespace ration::internal

#endif  // RATION_CORE_BUCKET_BUCKET_H_
