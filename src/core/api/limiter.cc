#include "ration/limiter.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/api/surfaces.h"
#include "core/request/access.h"
#include "core/request/depleted.h"
#include "core/request/settle.h"
#include "core/request/shared.h"
#include "core/request/waiter.h"

namespace ration {

using internal::Access;

std::string_view Surface::name() const { return state_->name(); }

bool Surface::shared() const { return state_->shared_buckets() != nullptr; }

absl::StatusOr<std::unique_ptr<Limiter>> Limiter::Create(
    const Config& config, LimiterOptions options) {
  auto surfaces = std::make_unique<internal::Surfaces>(std::move(options));
  if (absl::Status status = surfaces->Apply(config); !status.ok()) {
    return status;
  }
  return std::unique_ptr<Limiter>(new Limiter(std::move(surfaces)));
}

Limiter::Limiter(std::unique_ptr<internal::Surfaces> surfaces)
    : surfaces_(std::move(surfaces)) {}

Limiter::~Limiter() = default;

absl::StatusOr<Surface> Limiter::surface(std::string_view name) const {
  if (IsBlank(name)) {
    return absl::InvalidArgumentError("the surface name is blank");
  }
  if (internal::SurfaceState* state = surfaces_->Find(name)) {
    return Surface(state);
  }
  const auto escape = [](std::string* out, internal::SurfaceState* state) {
    out->append(EscapeName(state->name()));
  };
  return absl::NotFoundError(absl::StrCat(
      "no surface is named \"", EscapeName(name),
      "\"; configured: ", absl::StrJoin(surfaces_->All(), ", ", escape)));
}

void Limiter::TryAcquireAsync(const PartitionKey& key, std::uint64_t cost,
                              absl::AnyInvocable<void(Decision)> done) {
  if (key.surface().shared()) {
    internal::AcquireSharedAsync(key, cost, std::move(done));
  } else {
    done(TryAcquire(key, cost));
  }
}

Reservation Limiter::Reserve(const PartitionKey& key, MaxWait max_wait,
                             std::uint64_t cost) {
  return internal::Waiter::Reserve(key, max_wait.value().count(), cost);
}

Decision Limiter::Acquire(const PartitionKey& key, MaxWait max_wait,
                          std::uint64_t cost, const std::stop_token& stop) {
  Reservation reservation = Reserve(key, max_wait, cost);
  if (reservation.waiter_ == nullptr) return *std::move(reservation.decision_);
  const std::unique_ptr<internal::Waiter> waiter =
      std::move(reservation.waiter_);
  return Access::DecisionOf(waiter->Await(stop));
}

absl::StatusOr<std::uint64_t> Limiter::Refund(const PartitionKey& key,
                                              Decision& decision,
                                              std::uint64_t tokens) {
  return internal::Refund(key, decision.verdict_, tokens);
}

absl::Status Limiter::Charge(const PartitionKey& key, std::uint64_t tokens) {
  return internal::Charge(key, tokens);
}

absl::Status Limiter::Reset(const PartitionKey& key) {
  return internal::Reset(key);
}

absl::StatusOr<Balance> Limiter::Peek(const PartitionKey& key) const {
  return internal::Peek(key);
}

absl::Status Limiter::Reconfigure(const Config& config) {
  return surfaces_->Apply(config);
}

std::vector<SurfaceStatistics> Limiter::Statistics() const {
  std::vector<SurfaceStatistics> statistics;
  for (internal::SurfaceState* state : surfaces_->All()) {
    statistics.push_back(state->Statistics());
  }
  return statistics;
}

SurfaceStatistics Limiter::Statistics(Surface surface) const {
  return surface.state_->Statistics();
}

absl::StatusOr<std::vector<DepletedIdentity>> Limiter::MostDepleted(
    Surface surface, std::size_t count) const {
  if (surface.shared()) {
    return absl::UnimplementedError(
        "MostDepleted is not available on a shared surface");
  }
  return internal::MostDepleted(*surface.state_, count);
}

}  // namespace ration
