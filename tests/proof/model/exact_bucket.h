// The model's token bucket. It shares no code and no representation with the
// core's: it keeps how much is missing, and is refilled as time passes.

#ifndef RATION_TESTS_PROOF_MODEL_EXACT_BUCKET_H_
#define RATION_TESTS_PROOF_MODEL_EXACT_BUCKET_H_

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>

#include "proof/model/call.h"
#include "ration/config.h"
#include "ration/decision.h"

namespace ration::proof {

__extension__ using Wide = __int128;

// Amounts are in drops: a token is `per` drops, and `tokens` drops arrive each
// nanosecond.
class ExactBucket {
 public:
  explicit ExactBucket(const Limit& limit)
      : tokens_(limit.tokens),
        per_(limit.per.count()),
        burst_(limit.effective_burst()) {}

  Limit limit() const { return {tokens_, Duration(per_), burst_}; }
  std::int64_t burst() const { return burst_; }
  bool full() const { return missing_ == 0; }

  void Pass(Duration time) { Fill(Wide{time.count()} * tokens_); }
  void Spend(Wide count) { missing_ += count * per_; }
  void GiveBack(Wide count) { Fill(count * per_); }

  // Spends, but goes no deeper than `depth` tokens and `refill` below full.
  void SpendDownTo(Wide count, Wide depth, Duration refill) {
    const Wide deepest = depth * per_ + Wide{refill.count()} * tokens_;
    if (missing_ < deepest) {
      missing_ = std::min(missing_ + count * per_, deepest);
    }
  }

  // Fills it until no more than `count` tokens are missing.
  void FillToWithin(Wide count) { missing_ = std::min(missing_, count * per_); }

  // Until no more than `count` tokens are missing, rounded up.
  Duration TimeToWithin(Wide count) const {
    const Wide drops = std::max<Wide>(missing_ - count * per_, 0);
    return Duration(Narrow(RoundUp(drops, tokens_)));
  }

  // Rounded down; negative in debt.
  std::int64_t whole_tokens() const {
    return Narrow(burst_ - RoundUp(missing_, per_));
  }

  // The share of the burst that is used.
  long double used() const {
    return static_cast<long double>(missing_) /
           static_cast<long double>(Wide{burst_} * per_);
  }

  Quota quota() const {
    const std::int64_t remaining = std::max<std::int64_t>(whole_tokens(), 0);
    return {limit(), remaining,
            TimeToWithin(std::max<std::int64_t>(burst_ - remaining - 1, 0)),
            TimeToWithin(0)};
  }

  // Becomes full when `old` would have, but lacks no more than its own burst
  // and the `promised` tokens. A limit that is unchanged keeps any debt.
  void TakeOver(const ExactBucket& old, Wide promised) {
    if (old.limit() == limit()) {
      missing_ = old.missing_;
      return;
    }
    // Tokens and nanoseconds are both multiples of `grain`, so rounding up to
    // it changes no answer under this limit.
    const Wide grain = std::gcd(tokens_, per_);
    const Wide part = old.missing_ % old.tokens_ * tokens_;
    missing_ = old.missing_ / old.tokens_ * tokens_ +
               RoundUp(part, old.tokens_ * grain) * grain;
    FillToWithin(burst_ + promised);
  }

 private:
  static Wide RoundUp(Wide dividend, Wide divisor) {
    return (dividend + divisor - 1) / divisor;
  }
  static std::int64_t Narrow(Wide value) {
    constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
    return static_cast<std::int64_t>(std::clamp<Wide>(value, -kMost, kMost));
  }

  void Fill(Wide drops) { missing_ = std::max<Wide>(missing_ - drops, 0); }

  std::int64_t tokens_;
  std::int64_t per_;
  std::int64_t burst_;
  Wide missing_ = 0;
};

}  // namespace ration::proof

#endif  // RATION_TESTS_PROOF_MODEL_EXACT_BUCKET_H_
