#include "core/request/ledger.h"

#include "core/request/access.h"
#include "core/surface/rules.h"

namespace ration::internal {

Ledger::Ledger(Lane& lane, const PartitionKey& key, IfAbsent if_absent)
    : surface_(Access::StateOf(key.surface())),
      anonymous_(key.kind() == PartitionKind::kAnonymous) {
  Roster& roster = surface_.roster();
  if (anonymous_) {
    OpenAnonymous();
  } else if (if_absent == IfAbsent::kAdd) {
    roster.Open(lane, roster.store().Hash(key), key, caller_);
  } else {
    roster.OpenIfHeld(lane, key, caller_);
  }
}

Ledger::Ledger(SurfaceState& surface, Lane& lane, Partition* partition)
    : surface_(surface), anonymous_(partition == nullptr) {
  if (anonymous_) {
    OpenAnonymous();
  } else {
    surface_.roster().Reopen(lane, *partition, caller_);
  }
}

void Ledger::OpenAnonymous() {
  caller_.policy = books().policy.get();
  caller_.plan = &caller_.policy->anonymous;
  caller_.now = commons().now();
}

Rates Ledger::rates() const {
  return partition() != nullptr ? caller_.rates() : plan().rates;
}

Ticks* Ledger::full_at() {
  if (anonymous_) return books().anonymous.data();
  return partition() != nullptr ? caller_.partition.full_at()
                                : full_buckets_.data();
}

bool Ledger::Extend() {
  return partition() == nullptr ||
         caller_.partition.Extend(surface_.roster().store().extensions(),
                                  plan().rates.size());
}

Account& Ledger::account() {
  if (anonymous_) return books().anonymous_account;
  Extension* extension = caller_.partition.extension();
  return extension != nullptr ? extension->account : no_account_;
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
  verdict.holder = {&surface_, partition()};
  return verdict;
}

}  // namespace ration::internal
