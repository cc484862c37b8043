#include "proof/model/random_session.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>
#include <memory>

#include "proof/model/model.h"
#include "proof/model/random_config.h"
#include "proof/model/rig.h"
#include "ration/clock.h"

namespace ration::proof {
namespace {

using namespace std::chrono_literals;

constexpr int kTickets = 32;
// With the longest wait after it, this still fits a Duration.
constexpr Duration kEndOfTime = std::chrono::years(90);

// Names of each stored size, some alike but for their kind or one byte.
std::vector<Caller> RandomCallers(Dice& dice) {
  std::vector<Caller> callers(dice.Pick<std::size_t>({1, 0, 3}));
  for (int count = dice.Between(1, 6); count > 0; --count) {
    const auto size = dice.Pick<std::size_t>(
        {1, 1, 3, 7, 8, 16, 16, 17, 17, 25, 49, 300, 1024, 1025});
    std::string name(size, 'a');
    name[dice.Between<std::size_t>(0, size - 1)] =
        dice.Pick({'a', 'b', '\0', '|', '\xff'});
    callers.push_back(
        {dice.OneIn(4) ? PartitionKind::kProfile : PartitionKind::kClient,
         name});
  }
  return callers;
}

class Driver {
 public:
  Driver(Dice& dice, const RunAs& run_as)
      : dice_(dice),
        run_as_(run_as),
        callers_(RandomCallers(dice)),
        session_{RandomConfig(dice, callers_)},
        start_(dice.Pick<Duration>({0s, Duration::min() / 2, 500'000h})),
        threads_(dice.Between(1, kSessionThreads)),
        model_(session_.config, Model::Calls::kOneAtATime),
        rig_(
            session_.config, clock_,
            [this](Duration time) { clock_->Set(start_ + time); }, kTickets) {}

  Session Run() && {
    while (!dice_.exhausted() && !session_.fault) {
      if (dice_.OneIn(3)) thread_ = dice_.Between(0, threads_ - 1);
      Act();
    }
    for (const Caller& caller : callers_) Make({Op::kPeek, caller});
    Make({Op::kStatistics});
    return std::move(session_);
  }

 private:
  struct Held {
    int ticket;
    Caller caller;
    bool reserved;
    bool decided;
  };

  void Act() {
    const Caller& caller = dice_.Pick(callers_);
    const int roll = dice_.Between(0, 63);
    if (roll < 16) return Request(Op::kTry, caller);
    if (roll < 22) return Flurry(caller);
    if (roll < 31) return Request(Op::kReserve, caller);
    if (roll < 46) return UseTicket();
    if (roll < 54) return MoveClock(caller);
    if (roll < 56) return Reconfigure();
    if (roll < 58) {
      Make({Op::kCharge, caller, std::max<std::uint64_t>(Cost(caller), 1)});
    } else if (roll < 60) {
      Make({Op::kReset, caller});
    } else if (roll < 62) {
      Make({Op::kPeek, caller});
    } else if (roll < 63) {
      Make({Op::kStatistics});
    } else {
      Make({.op = Op::kMostDepleted,
            .tokens = dice_.Between<std::uint64_t>(0, 7)});
    }
  }

  // Several requests at one instant are what opens a batch.
  void Flurry(const Caller& caller) {
    const std::uint64_t cost = dice_.OneIn(4) ? Cost(caller) : 1;
    const bool keep = dice_.OneIn(3);
    for (int count = dice_.Between(2, 9); count > 0; --count) {
      Issue({Op::kTry, caller, cost});
      if (!keep) Drop(held_.size() - 1);
    }
  }

  void Request(Op op, const Caller& caller) {
    Call call = {op, caller, Cost(caller)};
    if (op == Op::kReserve) {
      call.time = dice_.OneIn(3) ? Span(caller) : 2 * kMaxFillTime;
      if (!model_.Covers(call)) call.time = {};
    }
    Issue(call);
    if (op == Op::kTry && dice_.OneIn(2)) Drop(held_.size() - 1);
  }

  void Issue(Call call) {
    if (held_.size() == kTickets) Drop(0);
    while (std::any_of(held_.begin(), held_.end(), [&](const Held& held) {
      return held.ticket == call.ticket;
    })) {
      ++call.ticket;
    }
    held_.push_back({call.ticket, call.caller, call.op == Op::kReserve,
                     call.op == Op::kTry});
    Make(call);
  }

  void UseTicket() {
    if (held_.empty()) return;
    const auto position = dice_.Between<std::size_t>(0, held_.size() - 1);
    Held& held = held_[position];
    const auto use = [&](Op op, std::uint64_t tokens = 0) {
      return Make({op, held.caller, tokens, held.ticket});
    };
    if (held.reserved && (!held.decided || dice_.OneIn(8))) {
      const Op op = dice_.Pick({Op::kPoll, Op::kPoll, Op::kPoll, Op::kDelay,
                                Op::kDelay, Op::kCancel, Op::kDrop});
      if (op == Op::kDrop) return Drop(position);
      held.decided |= use(op).answer.has_value();
    } else if (dice_.OneIn(2)) {
      use(Op::kRefund, Cost(held.caller));
    } else {
      Drop(position);
    }
  }

  void Drop(std::size_t position) {
    Make({.op = Op::kDrop, .ticket = held_[position].ticket});
    held_.erase(held_.begin() + static_cast<std::ptrdiff_t>(position));
  }

  void MoveClock(const Caller& caller) {
    const Duration span = std::min(Span(caller), kEndOfTime - model_.now());
    if (!dice_.OneIn(6)) {
      Make({.op = Op::kSetClock, .time = model_.now() + span});
      return;
    }
    // The limiter stands still at the newest time that it has seen.
    Make({Op::kPeek});
    Make({.op = Op::kSetClock, .time = model_.now() - span});
  }

  void Reconfigure() {
    SurfaceConfig config = model_.config();
    for (int changes = dice_.Between(0, 3); changes > 0; --changes) {
      ChangeConfig(dice_, callers_, config);
    }
    if (dice_.OneIn(10)) config.caller.clear();
    Make({.op = Op::kReconfigure,
          .config = std::make_shared<SurfaceConfig>(config)});
  }

  // One of the limits that `caller` meets.
  Limit LimitNear(const Caller& caller) {
    std::vector<Limit> limits = model_.LimitsOf(caller);
    const SurfaceConfig& config = model_.config();
    limits.insert(limits.end(), config.total.begin(), config.total.end());
    return dice_.Pick(limits.empty() ? config.caller : limits);
  }

  std::uint64_t Cost(const Caller& caller) {
    if (!dice_.OneIn(2)) return 1;
    const auto burst =
        static_cast<std::uint64_t>(LimitNear(caller).effective_burst());
    if (dice_.OneIn(2)) return dice_.Between<std::uint64_t>(0, burst);
    return dice_.Pick<std::uint64_t>(
        {2, 0, 3, burst / 2, burst, burst + 1, last_remaining_,
         last_remaining_ + 1, std::uint64_t{1} << 32,
         std::numeric_limits<std::uint64_t>::max()});
  }

  // Mostly on, or a nanosecond off, a moment at which something changes.
  Duration Span(const Caller& caller) {
    const Limit limit = LimitNear(caller);
    const Duration token = limit.per / limit.tokens;
    Duration span = dice_.Pick<Duration>(
        {last_wait_, last_wait_, last_wait_, token, token * 3, limit.per, 3s});
    if (dice_.OneIn(12)) span = Duration(dice_.AnySize(0, kEndOfTime.count()));
    return std::clamp(span, 1ns, kEndOfTime) +
           dice_.Pick({0ns, 0ns, -1ns, 1ns});
  }

  Result Make(Call call) {
    Result result;
    if (session_.fault) return result;
    call.thread = thread_;
    run_as_(thread_, [&] { result = rig_.RunAlone(call); });
    session_.fault = model_.Step(call, result);
    session_.calls.emplace_back(call, result);

    if (result.delay > 0ns) last_wait_ = result.delay;
    if (result.answer) {
      last_wait_ = result.answer->retry_after.value_or(last_wait_);
      last_remaining_ = static_cast<std::uint64_t>(result.answer->remaining);
    }
    return result;
  }

  Dice& dice_;
  const RunAs& run_as_;
  const std::vector<Caller> callers_;
  Session session_;
  const Duration start_;
  const int threads_;
  const std::shared_ptr<FakeClock> clock_ = std::make_shared<FakeClock>(start_);
  Model model_;
  Rig rig_;

  int thread_ = 0;
  std::vector<Held> held_;
  Duration last_wait_{};
  std::uint64_t last_remaining_ = 0;
};

}  // namespace

Session RunRandomSession(Dice& dice, const RunAs& run_as) {
  return Driver(dice, run_as).Run();
}

std::string ToString(const Session& session) {
  std::string text = ToString(session.config) + "\n";
  for (const auto& [call, result] : session.calls) {
    text += ToString(call, result) + "\n";
  }
  return text + session.fault.value_or("no fault") + "\n";
}

}  // namespace ration::proof
