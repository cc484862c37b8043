#include "core/request/ledger.h"

#include "core/request/access.h"
#include "core/surface/rules.h"

namespace ration::internal {

Ledger::Ledger(Lane& lane, const PartitionKey& key, Open open)
    : surface_(Access::StateOf(key.surface())),
      anonymous_(key.kind() == PartitionKind::kAnonymous) {
  if (anonymous_) {
    caller_.policy = books().policy.get();
    caller_.plan = &caller_.policy->anonymous;
    caller_.now = commons().now();
    return;
  }
  Roster& roster = surface_.roster();
  const HashedKey hashed = roster.store().Hash(key);
  fingerprint_ = hashed.fingerprint();
  switch (open) {
    case Open::kOrAdd:
      roster.Open(lane, hashed, key, caller_);
      break;
    case Open::kIfHeld:
      roster.OpenIfHeld(lane, hashed, key, caller_);
      break;
    case Open::kOverflow:
      roster.OpenOverflow(lane, caller_);
      break;
  }
}

Rates Ledger::rates() const { return held() ? caller_.rates() : plan().rates; }

Ticks* Ledger::full_at() {
  if (anonymous_) return books().anonymous.data();
  return held() ? caller_.partition.full_at() : full_buckets_.data();
}

bool Ledger::Extend() {
  return !held() ||
         caller_.partition.Extend(surface_.roster().store().extensions(),
                                  plan().rates.size());
}

WaitList& Ledger::waiters() {
  if (anonymous_) return books().anonymous_waiters;
  Extension* extension = caller_.partition.extension();
  return extension != nullptr ? extension->waiters : no_waiters_;
}

std::int64_t Ledger::in_flight() {
  if (anonymous_) return books().anonymous_in_flight;
  const Extension* extension = caller_.partition.extension();
  return extension != nullptr ? extension->in_flight : 0;
}

void Ledger::TakePermit() {
  books().Take({anonymous_, 0, 1}, commons().now());
  if (!anonymous_) ++caller_.partition.extension()->in_flight;
}

Commons::Exclusive& Ledger::commons() {
  return commons_ ? *commons_ : commons_.emplace(surface_.commons());
}

Verdict Ledger::Describe(const Refusal& refusal, std::uint64_t cost,
                         bool permit) {
  unsigned flags = 0;
  if (anonymous_) flags |= Verdict::kAnonymous;
  if (caller_.overflow) flags |= Verdict::kOverflow;
  if (permit) flags |= Verdict::kPermit;
  Verdict verdict;
  SetOutcome(policy(), plan().resolution, refusal, cost, flags, verdict);
  SetQuota(rates(), full_at(), now(), refusal, verdict);
  verdict.holder = {&surface_, caller_.partition.extension()};
  verdict.fingerprint = fingerprint_;
  return verdict;
}

}  // namespace ration::internal
