#include "core/request/waiter.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "core/request/access.h"
#include "core/request/decide.h"
#include "core/surface/rules.h"

namespace ration::internal {
namespace {

// Whether the refusal in `verdict` is worth taking locks for. It turns down a
// flood of strangers who are willing to wait as cheaply as any other.
bool MayQueue(SurfaceState& surface, Lane& lane, Nanos max_wait,
              Verdict& verdict) {
  if (!HasRetryTime(verdict.reason) || max_wait == 0 ||
      (verdict.flags & Verdict::kShadow) != 0) {
    return false;
  }
  if ((verdict.flags & Verdict::kAnonymous) == 0) return true;
  if (verdict.retry_ns - lane.anonymous_resolution.margin > max_wait) {
    return false;
  }
  if (surface.commons().HasSnapshot(lane) &&
      lane.snapshot.AnonymousQueueIsFull()) {
    verdict.reason = Reason::kQueueFull;
    return false;
  }
  return true;
}

bool QueueIsFull(Ledger& ledger) {
  const Books& books = ledger.books();
  if (ledger.anonymous()) return books.AnonymousQueueIsFull();
  return books.waiting() >= books.policy->max_waiting ||
         ledger.waiters().size >= books.policy->max_waiting_per_caller;
}

}  // namespace

Reservation Waiter::Reserve(const PartitionKey& key, Nanos max_wait,
                            std::uint64_t cost) {
  SurfaceState& surface = Access::StateOf(key.surface());
  const Lanes::Lease lane(surface.lanes());
  Verdict verdict;
  while (true) {
    if (surface.shared_buckets() != nullptr) {
      verdict = Rejection(surface, surface.policy().Refresh(lane->policy),
                          key.kind(), Reason::kWaitNotShared);
      break;
    }
    Decide(surface, *lane, key, cost, verdict);
    if (!MayQueue(surface, *lane, max_wait, verdict)) break;

    std::unique_ptr<Waiter> waiter(
        new Waiter(key, cost, After(surface.time().PreciseNow(), max_wait)));
    Ledger ledger(*lane, key, Ledger::Open::kOrAdd);
    const std::optional<Verdict> outcome = waiter->Join(ledger, max_wait);
    if (!outcome) return Access::ReservationOf(std::move(waiter));
    verdict = *outcome;
    // Otherwise the tokens have arrived since the first look.
    if (verdict.reason != Reason::kNone) break;
  }
  CountRequest(surface, *lane, key.kind(), verdict);
  return Access::ReservationOf(Access::DecisionOf(verdict));
}

Waiter::Waiter(const PartitionKey& key, std::uint64_t cost, Nanos deadline)
    : surface_(Access::StateOf(key.surface()).shared_from_this()),
      kind_(key.kind()),
      name_(key.name()),
      cost_(cost),
      deadline_(deadline) {}

PartitionKey Waiter::key() const {
  return RebuildKey(Access::SurfaceOf(*surface_), kind_, name_);
}

Waiter::~Waiter() {
  if (queued_) Cancel();
}

std::optional<Verdict> Waiter::Join(Ledger& ledger, Nanos max_wait) {
  if (ledger.plan().exempt()) return ledger.Describe({}, 0, false);
  Books& books = ledger.books();
  const Nanos books_now = ledger.commons().now();
  const Refusal own =
      CheckAll(ledger.rates(), ledger.full_at(), ledger.now(), cost_);
  const Refusal total = books.CheckTotal(ledger.anonymous(), cost_, books_now);
  Refusal refusal = Worse(own, total);
  const Nanos own_turn = own ? After(ledger.now(), own.wait) : 0;
  const Nanos total_turn = total ? After(books_now, total.wait) : 0;
  if (!refusal || refusal.wait > max_wait ||
      std::max(own_turn, total_turn) > deadline_) {
    return ledger.Describe(refusal, 0, false);
  }
  if (QueueIsFull(ledger) || !ledger.Extend()) {
    refusal.reason = Reason::kQueueFull;
    return ledger.Describe(refusal, 0, false);
  }

  queued_ = true;
  if (ledger.overflow()) open_ = Ledger::Open::kOverflow;
  margin_ = ledger.plan().resolution.margin;
  owes_total_ = total.by_share || (ledger.anonymous() && books.owing.size > 0);
  SpendAll(ledger.rates(), ledger.full_at(), ledger.now(), cost_);
  if (!owes_total_) {
    books.Take({false, cost_, 0}, books_now);
    books.last_paid_turn = std::max(books.last_paid_turn, total_turn);
  }
  Append(ledger.waiters(), &Waiter::in_caller_);
  Append(owes_total_ ? books.owing : books.paid, &Waiter::in_surface_);
  SetTurns(own_turn, total_turn);
  // Those ahead were paid for first, so their turns are no later. This goes
  // past the first step only if tokens came back and they have yet to move up.
  for (Waiter* ahead = this; ahead != ledger.waiters().first;) {
    ahead = ahead->in_caller_.previous;
    if (ahead->due() <= due()) break;
    const Nanos turn = std::max(own_turn, total_turn);
    ahead->SetTurns(std::min(ahead->own_turn_, turn),
                    std::min(ahead->total_turn_, turn));
  }
  return std::nullopt;
}

std::optional<Verdict> Waiter::Poll() {
  if (time().PreciseNow() < due()) return std::nullopt;
  const Lanes::Lease lane(surface_->lanes());
  Ledger ledger(*lane, key(), open_);
  const std::optional<Verdict> verdict = TakeTurn(ledger);
  if (verdict) lane->counters.Count(kind_, *verdict);
  return verdict;
}

Verdict Waiter::Await(const std::stop_token& stop) {
  while (true) {
    if (const std::optional<Verdict> verdict = Poll()) return *verdict;
    if (stop.stop_requested()) return Cancel();
    std::stop_source interrupt;
    const auto wake = [interrupt]() mutable { interrupt.request_stop(); };
    SetWake(wake);
    const std::stop_callback on_stop(stop, wake);
    time().SleepUntil(due(), interrupt.get_token());
  }
}

Verdict Waiter::Cancel() {
  const Lanes::Lease lane(surface_->lanes());
  Ledger ledger(*lane, key(), open_);
  const Verdict verdict = Leave(ledger, {.reason = Reason::kCancelled});
  lane->counters.Count(kind_, verdict);
  return verdict;
}

std::optional<Verdict> Waiter::TakeTurn(Ledger& ledger) {
  Commons::Exclusive& commons = ledger.commons();
  if (commons.closed()) return Leave(ledger, {.reason = Reason::kCancelled});
  // This call is its wake-up, and `wake_` is for other threads' doings.
  std::function<void()> wake = std::exchange(wake_, nullptr);

  if (owes_total_) {
    const Refusal blocked = CollectOwed(commons);
    if (owes_total_) {
      // Authenticated callers took the room it was counting on.
      const Nanos turn = After(commons.now(), blocked.wait);
      if (turn > deadline_ || blocked.reason == Reason::kNever ||
          time().PreciseNow() >= deadline_) {
        return Leave(ledger, blocked);
      }
      SetTurns(own_turn_, turn);
      wake_ = std::move(wake);
      return std::nullopt;
    }
  }

  Refusal refusal;
  if (ledger.plan().needs_permit) {
    refusal = Worse(CheckCaller(ledger.plan(), {}, nullptr, ledger.in_flight(),
                                ledger.now(), 0),
                    commons.books().CheckPermit(ledger.anonymous()));
  }
  return Leave(ledger, refusal);
}

Verdict Waiter::Leave(Ledger& ledger, const Refusal& refusal) {
  Books& books = ledger.books();
  queued_ = false;
  Remove(ledger.waiters(), &Waiter::in_caller_);
  Remove(owes_total_ ? books.owing : books.paid, &Waiter::in_surface_);
  const bool permit = !refusal && ledger.plan().needs_permit;
  if (permit) {
    ledger.TakePermit();
  } else if (refusal) {
    RestoreAll(ledger.rates(), ledger.full_at(), cost_);
    if (!owes_total_) books.GiveBack({false, cost_, 0});
  }
  MoveUp(ledger);
  Verdict verdict = ledger.Describe(refusal, cost_, permit);
  // Shadow mode may have begun since, but nobody wants this request any more.
  if (refusal.reason == Reason::kCancelled) {
    verdict.flags &= static_cast<std::uint8_t>(~Verdict::kAdmitted);
  }
  return verdict;
}

Refusal Waiter::CollectOwed(Commons::Exclusive& commons) {
  Books& books = commons.books();
  while (Waiter* first = books.owing.first) {
    const Refusal refusal =
        books.CheckTotal(true, first->cost_, commons.now(), /*in_turn=*/true);
    if (refusal) return refusal;
    books.Take({false, first->cost_, 0}, commons.now());
    first->Remove(books.owing, &Waiter::in_surface_);
    first->Append(books.paid, &Waiter::in_surface_);
    first->owes_total_ = false;
    first->SetTurns(first->own_turn_,
                    std::min(first->total_turn_, commons.now()));
  }
  return {};
}

void Waiter::MoveUp(Ledger& ledger) {
  const WaitList& own = ledger.waiters();
  if (own.first == nullptr && !ledger.draws_on_total()) return;
  Commons::Exclusive& commons = ledger.commons();
  Books& books = commons.books();

  if (Waiter* first = own.first) {
    const Nanos wait =
        TimeUntilAllPaid(ledger.rates(), ledger.full_at(), ledger.now(),
                         own.tokens - first->cost_);
    first->SetTurns(std::min(first->own_turn_, After(ledger.now(), wait)),
                    first->total_turn_);
  }
  const auto bring_forward = [&](Waiter& waiter, Nanos wait) {
    waiter.SetTurns(waiter.own_turn_,
                    std::min(waiter.total_turn_, After(commons.now(), wait)));
  };
  const Refusal blocked = CollectOwed(commons);
  if (Waiter* first = books.owing.first) bring_forward(*first, blocked.wait);
  if (books.last_paid_turn <= commons.now()) return;
  // One that still waits for its own limit will not pass the news on in time.
  Waiter* waiter = books.paid.first;
  for (std::uint64_t behind = books.paid.tokens; behind > 0;
       waiter = waiter->in_surface_.next) {
    behind -= waiter->cost_;
    bring_forward(*waiter,
                  TimeUntilAllPaid(books.policy->total, books.total.data(),
                                   commons.now(), behind));
    if (waiter->own_turn_ <= waiter->total_turn_) break;
  }
}

template <typename Visit>
void Waiter::ForEach(Books& books, Visit visit) {
  for (const WaitList& list : {books.paid, books.owing}) {
    Waiter* waiter = list.first;
    for (std::int64_t i = 0; i < list.size; ++i) {
      visit(*waiter);
      waiter = waiter->in_surface_.next;
    }
  }
}

void Waiter::MoveUpAll(SurfaceState& surface) {
  // Copied out, since a partition cannot be locked after the commons.
  std::set<std::tuple<PartitionKind, std::string, Ledger::Open>> callers;
  ForEach(Commons::Exclusive(surface.commons()).books(), [&](Waiter& waiter) {
    callers.emplace(waiter.kind_, waiter.name_, waiter.open_);
  });
  const Lanes::Lease lane(surface.lanes());
  for (const auto& [kind, name, open] : callers) {
    Ledger ledger(*lane, RebuildKey(Access::SurfaceOf(surface), kind, name),
                  open);
    MoveUp(ledger);
  }
}

void Waiter::WakeAll(Books& books) {
  ForEach(books, [](Waiter& waiter) {
    waiter.margin_ = 0;
    waiter.SetTurns(0, 0);
  });
}

void Waiter::SetWake(std::function<void()> wake) {
  const Commons::Exclusive commons(surface_->commons());
  wake_.swap(wake);
}

void Waiter::SetTurns(Nanos own, Nanos total) {
  own_turn_ = own;
  total_turn_ = total;
  const Nanos next = std::min(After(std::max(own, total), margin_), deadline_);
  const bool earlier = next < due();
  due_.store(next, kRelaxed);
  if (earlier && wake_) wake_();
}

void Waiter::Append(WaitList& list, Links Waiter::*links) {
  if (list.first == nullptr) {
    list.first = this;
    this->*links = {this, this};
  } else {
    Waiter* last = std::exchange((list.first->*links).previous, this);
    (last->*links).next = this;
    this->*links = {last, list.first};
  }
  ++list.size;
  list.tokens += cost_;
}

void Waiter::Remove(WaitList& list, Links Waiter::*links) {
  const auto [previous, next] = this->*links;
  (previous->*links).next = next;
  (next->*links).previous = previous;
  if (list.first == this) list.first = next == this ? nullptr : next;
  --list.size;
  list.tokens -= cost_;
}

}  // namespace ration::internal
