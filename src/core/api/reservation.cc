#include "ration/reservation.h"

#include <algorithm>
#include <utility>

#include "core/request/access.h"
#include "core/request/waiter.h"

namespace ration {

using internal::Access;

Reservation::Reservation(Decision decision) : decision_(std::move(decision)) {}

Reservation::Reservation(std::unique_ptr<internal::Waiter> waiter)
    : waiter_(std::move(waiter)) {}

Reservation::Reservation(Reservation&& other) noexcept
    : decision_(std::exchange(other.decision_, std::nullopt)),
      waiter_(std::move(other.waiter_)) {}

Reservation& Reservation::operator=(Reservation&& other) noexcept {
  Reservation taken(std::move(other));
  decision_.swap(taken.decision_);
  waiter_.swap(taken.waiter_);
  return *this;
}

Reservation::~Reservation() = default;

std::optional<Decision> Reservation::Poll() {
  if (decision_) return std::exchange(decision_, std::nullopt);
  if (waiter_ == nullptr) {
    internal::Verdict ended{};
    ended.reason = Reason::kCancelled;
    return Access::DecisionOf(ended);
  }
  const std::optional<internal::Verdict> verdict = waiter_->Poll();
  if (!verdict) return std::nullopt;
  waiter_.reset();
  return Access::DecisionOf(*verdict);
}

std::chrono::nanoseconds Reservation::delay() const {
  if (waiter_ == nullptr) return {};
  return std::chrono::nanoseconds(std::max<internal::Nanos>(
      waiter_->due() - waiter_->time().PreciseNow(), 0));
}

void Reservation::Cancel() {
  decision_.reset();
  waiter_.reset();
}

void Reservation::OnEarlierTurn(std::function<void()> wake) {
  if (waiter_ != nullptr) waiter_->SetWake(std::move(wake));
}

}  // namespace ration
