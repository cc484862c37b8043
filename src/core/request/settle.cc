#include "core/request/settle.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/request/access.h"
#include "core/request/decide.h"
#include "core/request/ledger.h"
#include "core/request/shared.h"
#include "core/request/waiter.h"

namespace ration::internal {
namespace {

absl::Status CheckName(const PartitionKey& key) {
  if (key.name().size() <= kMaxNameBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the name is over ", kMaxNameBytes, " bytes"));
}

// A check against mistakes. It is the key itself that picks the partition.
bool DecidedFor(const Verdict& verdict, const PartitionKey& key) {
  SurfaceState& surface = Access::StateOf(key.surface());
  return verdict.holder.surface == &surface &&
         key.name().size() <= kMaxNameBytes &&
         verdict.fingerprint == FingerprintOf(key);
}

// Returns `work(Ledger&)`.
template <typename Work>
std::invoke_result_t<Work, Ledger&> WithLedger(const PartitionKey& key,
                                               Ledger::Open open, Work work) {
  if (absl::Status status = CheckName(key); !status.ok()) return status;
  const Lanes::Lease lane(Access::StateOf(key.surface()).lanes());
  Ledger ledger(*lane, key, open);
  return work(ledger);
}

// Returns `work(SharedBuckets&, const SharedLimits&)`, or OK for an exempt
// caller.
template <typename Work>
absl::Status WithStore(const PartitionKey& key, Work work) {
  if (absl::Status status = CheckName(key); !status.ok()) return status;
  const std::optional<SharedLimits> limits = SharedLimitsOf(key);
  if (!limits) return absl::OkStatus();
  return work(*Access::StateOf(key.surface()).shared_buckets(), *limits);
}

}  // namespace

absl::StatusOr<std::uint64_t> Refund(const PartitionKey& key, Verdict& verdict,
                                     std::uint64_t tokens) {
  if (verdict.charge == 0) return 0;
  if (!DecidedFor(verdict, key)) {
    return absl::InvalidArgumentError("the decision was made for another key");
  }
  // Settled even if the store fails, since the refund may still have been made.
  tokens = std::min(tokens, std::exchange(verdict.charge, 0));
  if ((verdict.flags & Verdict::kShared) != 0) {
    if (tokens == 0) return 0;
    const absl::Status status = WithStore(key, [&](auto& store, auto& limits) {
      return store.Refund(key, limits, tokens);
    });
    if (!status.ok()) return status;
    return tokens;
  }
  const auto refund = [&](Ledger& ledger) -> absl::StatusOr<std::uint64_t> {
    RestoreAll(ledger.rates(), ledger.full_at(), tokens);
    if (ledger.draws_on_total()) ledger.books().GiveBack({false, tokens, 0});
    Waiter::MoveUp(ledger);
    return tokens;
  };
  return WithLedger(key,
                    (verdict.flags & Verdict::kOverflow) != 0
                        ? Ledger::Open::kOverflow
                        : Ledger::Open::kIfHeld,
                    refund);
}

absl::Status Charge(const PartitionKey& key, std::uint64_t tokens) {
  const auto charge = [&](Ledger& ledger) {
    constexpr Nanos kDeepestDebt = kMaxFillTime.count();
    BucketStates charged{};
    std::copy_n(ledger.full_at(), ledger.rates().size(), charged.begin());
    ChargeAll(ledger.rates(), charged.data(), ledger.now(), tokens,
              kDeepestDebt);
    if (!Partition::FitsCompact(charged[0]) && !ledger.Extend()) {
      return absl::ResourceExhaustedError("no memory to record the debt");
    }
    std::copy_n(charged.begin(), ledger.rates().size(), ledger.full_at());

    if (ledger.draws_on_total()) {
      Books& books = ledger.books();
      const Policy& policy = *books.policy;
      const bool capped = policy.HeldToShare(ledger.anonymous());
      ChargeAll(capped ? policy.anonymous_total : policy.total,
                books.total.data(), ledger.commons().now(), tokens,
                capped ? 0 : kDeepestDebt);
    }
    return absl::OkStatus();
  };
  if (!key.surface().shared()) {
    return WithLedger(key, Ledger::Open::kOrAdd, charge);
  }
  return WithStore(key, [&](auto& store, auto& limits) {
    absl::Status status = store.Charge(key, limits, tokens);
    // The buckets that now decide requests must know of their costs too.
    if (!status.ok() && store.when_unavailable() == WhenUnavailable::kLocal) {
      status.Update(WithLedger(key, Ledger::Open::kOrAdd, charge));
    }
    return status;
  });
}

absl::Status Reset(const PartitionKey& key) {
  const auto reset = [](Ledger& ledger) {
    const Rates rates = ledger.rates();
    const std::uint64_t promised = ledger.waiters().tokens;
    Ticks* full_at = ledger.full_at();
    for (std::size_t i = 0; i < rates.size(); ++i) {
      full_at[i] =
          std::min(full_at[i], Spend(rates[i], 0, ledger.now(), promised));
    }
    Waiter::MoveUp(ledger);
    return absl::OkStatus();
  };
  // On a shared surface these are the buckets that serve during an outage.
  absl::Status status = WithLedger(key, Ledger::Open::kIfHeld, reset);
  if (!key.surface().shared()) return status;
  return WithStore(
      key, [&](auto& store, auto& limits) { return store.Reset(key, limits); });
}

absl::StatusOr<Balance> Peek(const PartitionKey& key) {
  const auto peek = [](Ledger& ledger) -> absl::StatusOr<Balance> {
    Balance balance{
        .tokens = TokensInAll(ledger.rates(), ledger.full_at(), ledger.now()),
        .until_full = std::chrono::nanoseconds(
            TimeUntilAllFull(ledger.rates(), ledger.full_at(), ledger.now())),
        .in_flight = ledger.in_flight(),
        .waiting = ledger.waiters().size};
    if (!ledger.policy().total.empty() &&
        !ledger.books().policy->total.empty()) {
      const Books& books = ledger.books();
      balance.total_tokens = TokensInAll(
          books.policy->total, books.total.data(), ledger.commons().now());
    }
    return balance;
  };
  absl::StatusOr<Balance> balance =
      WithLedger(key, Ledger::Open::kIfHeld, peek);
  if (!balance.ok() || !key.surface().shared()) return balance;
  balance->total_tokens.reset();
  const absl::Status status = WithStore(key, [&](auto& store, auto& limits) {
    const absl::StatusOr<SharedStates> states = store.Peek(key, limits);
    if (!states.ok()) return states.status();
    balance->tokens = TokensInAll(limits.own, states->own.data(), 0);
    balance->until_full = std::chrono::nanoseconds(
        TimeUntilAllFull(limits.own, states->own.data(), 0));
    if (!limits.total.empty()) {
      balance->total_tokens =
          TokensInAll(limits.total, states->total.data(), 0);
    }
    return absl::OkStatus();
  });
  if (!status.ok()) return status;
  return balance;
}

}  // namespace ration::internal
