// Waiting for tokens without blocking a thread.

#ifndef RATION_RESERVATION_H_
#define RATION_RESERVATION_H_

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

#include "ration/decision.h"

namespace ration {

namespace internal {
class Waiter;
}  // namespace internal

// How long a request may wait. Converts from any std::chrono duration without
// overflow, so `hours::max()` means "as long as it takes". Zero or less means
// "do not wait".
class MaxWait {
 public:
  template <typename Rep, typename Period>
  constexpr MaxWait(std::chrono::duration<Rep, Period> wait) {
    const std::chrono::duration<double> rough = wait;
    if (rough >= kLongest) {
      value_ = kLongest;
    } else if (rough.count() > 0) {
      value_ = std::chrono::floor<std::chrono::nanoseconds>(wait);
    }
  }

  constexpr std::chrono::nanoseconds value() const { return value_; }

 private:
  // The deepest debt, and then a whole burst.
  static constexpr std::chrono::nanoseconds kLongest = 2 * kMaxFillTime;

  std::chrono::nanoseconds value_{};
};

// A request's place in its caller's queue, from Limiter::Reserve:
//
//   Reservation reservation = limiter.Reserve(key, 2s);
//   // Now, and each time the timer fires:
//   if (std::optional<Decision> decision = reservation.Poll()) Serve(...);
//   else timer.expires_after(reservation.delay());
//
// The tokens of a queued request count as spent already. They go back if it is
// cancelled or destroyed before Poll admits it, or if no permit is free at its
// turn. A request that did not have to queue is decided already, and dropping
// it is like dropping a Decision.
//
// Thread safety: use it from one thread at a time, any thread.
// Lifetime: it does not refer to the key's strings. It may outlive its limiter;
// one still waiting is then refused with Reason::kCancelled.
// Blocking: short internal locks only.
class [[nodiscard]] Reservation {
 public:
  Reservation(Reservation&&) noexcept;
  Reservation& operator=(Reservation&&) noexcept;
  ~Reservation();

  // The decision if there is one by now, else nothing. It is handed out once;
  // after that, and after Cancel, this gives Reason::kCancelled.
  [[nodiscard]] std::optional<Decision> Poll();

  // How long until Poll is worth calling again. Zero if it is now.
  std::chrono::nanoseconds delay() const;

  // Frees the place and returns the tokens at once.
  void Cancel();

  // Optional. `wake` is called when delay() shrinks, as when a request ahead is
  // cancelled. It runs on any thread with an internal lock held, so it must
  // only signal or post: it may not throw or use this reservation or the
  // limiter. It is not called once the reservation has ended.
  void OnEarlierTurn(std::function<void()> wake);

 private:
  friend class Limiter;
  friend struct internal::Access;
  explicit Reservation(Decision decision);
  explicit Reservation(std::unique_ptr<internal::Waiter> waiter);

  // At most one is set.
  std::optional<Decision> decision_;
  std::unique_ptr<internal::Waiter> waiter_;
};

}  // namespace ration

#endif  // RATION_RESERVATION_H_
