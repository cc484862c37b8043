#include "core/surface/commons.h"

#include <algorithm>
#include <utility>

#include "core/surface/rules.h"

namespace ration::internal {
namespace {

// A batch takes this part of what is spare at most, so batches dwindle before
// a limit is reached and seldom have to be called in.
constexpr std::int64_t kSpareDivisor = 4;
constexpr std::int64_t kMostPermitsPerBatch = 64;
// Each refill within one reading of the clock asks this many times more. A
// thread that makes one request a tick gets no batch at all.
constexpr std::uint64_t kAppetiteGrowth = 8;

Draw AnonymousDraw(const Books& books, std::uint64_t cost) {
  return {true, cost, books.policy->anonymous.needs_permit ? 1 : 0};
}

}  // namespace

Commons::Exclusive::Exclusive(Commons& commons)
    : commons_(commons), lock_(commons.mutex_), now_(commons.ReadClock()) {
  commons_.CloseAllBatches();
  commons_.NoteChange();
}

void Commons::Exclusive::Close(std::shared_ptr<void> owner) {
  commons_.closed_ = true;
  if (books().in_flight > 0) commons_.keep_alive_ = std::move(owner);
}

Commons::Commons(std::shared_ptr<const Policy> policy, TimeSource& time,
                 SurfaceState& surface)
    : time_(time), surface_(surface), books_{.policy = std::move(policy)} {}

[[gnu::flatten]] void Commons::DecideAnonymous(Lane& lane, std::uint64_t cost,
                                               Verdict& out) {
  if (const Books& books = lane.snapshot; HasSnapshot(lane)) {
    const Nanos now = time_.Now(books.policy->anonymous.resolution);
    const Refusal refusal = books.Check(AnonymousDraw(books, cost), now);
    if (refusal && books.IsFinal(refusal, true) && HasSnapshot(lane)) {
      RefuseAnonymous(lane, cost, refusal, now, out);
      return;
    }
  }

  DecideAnonymousFromBooks(lane, cost, out);
}

void Commons::DecideAnonymousFromBooks(Lane& lane, std::uint64_t cost,
                                       Verdict& out) {
  std::unique_lock lock(mutex_);
  const Nanos now = ReadClock();
  const Draw draw = AnonymousDraw(books_, cost);
  if (const Refusal refusal = Decide(lane, draw, {}, now)) {
    lock.unlock();
    RefuseAnonymous(lane, cost, refusal, now, out);
    return;
  }
  // On a shared surface no precedent may hold: the store has the first word.
  const std::uint64_t batched =
      books_.policy->shared ? 0 : Refill(lane.anonymous_batch, draw, now);
  DescribeAnonymous(books_, cost, {}, now, out);
  lane.anonymous_resolution = books_.policy->anonymous.resolution;
  lock.unlock();
  lane.admission = {out, &lane.counters.For(PartitionKind::kAnonymous, out)};
  out.balance += Price(out.rate, batched);
}

void Commons::RefuseAnonymous(Lane& lane, std::uint64_t cost,
                              const Refusal& refusal, Nanos now, Verdict& out) {
  DescribeAnonymous(lane.snapshot, cost, refusal, now, out);
  lane.anonymous_resolution = lane.snapshot.policy->anonymous.resolution;
  lane.refusal_time = lane.snapshot.policy->shared ? -1 : now;
  lane.refusal_cost = cost;
  lane.refusal = {out, &lane.counters.For(PartitionKind::kAnonymous, out)};
}

void Commons::DescribeAnonymous(const Books& books, std::uint64_t cost,
                                const Refusal& refusal, Nanos now,
                                Verdict& out) {
  const Plan& plan = books.policy->anonymous;
  const unsigned permit = !refusal && plan.needs_permit ? Verdict::kPermit : 0;
  SetOutcome(*books.policy, plan.resolution, refusal, cost,
             Verdict::kAnonymous | permit, out);
  SetQuota(plan.rates, books.anonymous.data(), now, refusal, out);
  out.holder = {&surface_, nullptr};
  out.fingerprint = 0;
}

Refusal Commons::DecideNamed(Lane& lane, Draw draw, Refusal own, Nanos now) {
  if (HasSnapshot(lane)) {
    const Refusal refusal = Worse(own, lane.snapshot.Check(draw, now));
    if (refusal && lane.snapshot.IsFinal(refusal, false)) return refusal;
  }
  const std::lock_guard lock(mutex_);
  now = ReadClock();
  const Refusal refusal = Decide(lane, draw, own, now);
  if (!refusal) Refill(lane.named_batch, draw, now);
  return refusal;
}

void Commons::ReturnPermitToBooks(bool anonymous) {
  std::shared_ptr<void> last_owner;  // Outlives the lock.
  const std::lock_guard lock(mutex_);
  books_.GiveBack({anonymous, 0, 1});
  NoteChange();
  if (books_.in_flight == 0) last_owner = std::move(keep_alive_);
}

Nanos Commons::ReadClock() {
  const Nanos now = time_.Now(books_.policy->anonymous.resolution);
  if (now != batch_time_) {
    CloseAllBatches();
    batch_time_ = now;
  }
  return now;
}

Refusal Commons::Decide(Lane& lane, const Draw& draw, const Refusal& own,
                        Nanos now) {
  Refusal refusal = Worse(own, books_.Check(draw, now));
  if (refusal ? !books_.IsFinal(refusal, draw.anonymous)
              : books_.Undercuts(draw, now)) {
    CloseAllBatches();
    refusal = Worse(own, books_.Check(draw, now));
  }
  if (refusal) {
    lane.snapshot = books_;
    lane.snapshot_version = version_.load(kRelaxed);
    lane.refusal_time = -1;
  } else {
    books_.Take(draw, now);
    NoteChange();
  }
  return refusal;
}

std::uint64_t Commons::Refill(Batch& batch, const Draw& request, Nanos now) {
  CloseBatch(batch);
  const std::uint64_t usual_cost = std::max<std::uint64_t>(request.tokens, 1);
  batch.appetite =
      std::exchange(batch.time, now) == now
          ? std::min(kAppetiteGrowth * (batch.appetite + usual_cost),
                     Batch::kMostTokens)
          : 0;

  const auto part_of = [](std::int64_t spare) {
    return std::max<std::int64_t>(spare, 0) / kSpareDivisor;
  };
  Draw draw = {request.anonymous, 0, 0};
  if (request.anonymous || !books_.policy->total.empty()) {
    if (batch.appetite == 0) return 0;
    draw.tokens = std::min(batch.appetite,
                           static_cast<std::uint64_t>(part_of(
                               books_.SpareTokens(request.anonymous, now))));
    if (draw.tokens < usual_cost) return 0;
  }
  if (request.permits != 0) {
    draw.permits = std::min(part_of(books_.SparePermits(request.anonymous)),
                            kMostPermitsPerBatch);
  }

  books_.Take(draw, now);
  ++books_.open_batches(draw.anonymous);
  batch.Open(draw);
  if (!std::exchange(batch.listed, true)) {
    batch.next = std::exchange(batches_, &batch);
  }
  return draw.tokens;
}

void Commons::CloseBatch(Batch& batch) {
  const std::optional<Draw> unspent = batch.Close();
  if (!unspent) return;
  books_.GiveBack(*unspent);
  --books_.open_batches(unspent->anonymous);
  NoteChange();
}

void Commons::CloseAllBatches() {
  for (; batches_ != nullptr; batches_ = batches_->next) {
    CloseBatch(*batches_);
    batches_->listed = false;
  }
}

}  // namespace ration::internal
