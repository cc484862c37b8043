// The samples of the guide. It runs them on a fake clock, and fails if one does
// not do what the guide says.

#include <ration/limiter.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>

namespace {

using namespace std::chrono_literals;
using ration::Decision;
using ration::Limiter;
using ration::PartitionKey;

ration::Config Limits() {
  ration::Config config;
  config.surfaces["api"] = {.caller = {{.tokens = 10, .per = 1s, .burst = 20},
                                       {.tokens = 1000, .per = 1h}},
                            .total = {{.tokens = 5000, .per = 1s}},
                            .max_in_flight = 48,
                            .max_in_flight_per_caller = 8};
  return config;
}

bool ServeOnAnotherThread(Limiter& limiter, const PartitionKey& key,
                          const std::function<void()>& work) {
  Decision decision = limiter.TryAcquire(key);
  if (!decision.admitted()) return false;
  const std::jthread worker([work, permit = decision.TakePermit()] { work(); });
  return true;
}

bool WaitOnThisThread(Limiter& limiter, const PartitionKey& key,
                      const std::stop_token& stop) {
  const Decision decision = limiter.Acquire(key, 2s, /*cost=*/1, stop);
  return decision.admitted();
}

// `run_timer` stands for an event loop's timer.
bool WaitInALoop(
    Limiter& limiter, const PartitionKey& key,
    const std::function<void(std::chrono::nanoseconds)>& run_timer) {
  ration::Reservation reservation = limiter.Reserve(key, 2s);
  std::optional<Decision> decision = reservation.Poll();
  while (!decision) {
    run_timer(reservation.delay());
    decision = reservation.Poll();
  }
  return decision->admitted();
}

absl::Status PayForWhatWasUsed(Limiter& limiter, const PartitionKey& key,
                               const std::function<std::uint64_t()>& work) {
  constexpr std::uint64_t kEstimate = 10;
  Decision decision = limiter.TryAcquire(key, kEstimate);
  if (!decision.admitted())
    return absl::ResourceExhaustedError("over the limit");
  const std::uint64_t used = work();
  if (used > kEstimate) return limiter.Charge(key, used - kEstimate);
  return limiter.Refund(key, decision, kEstimate - used).status();
}

}  // namespace

int main() {
  const auto clock = std::make_shared<ration::FakeClock>();
  const auto limiter = Limiter::Create(Limits(), {.clock = clock}).value();
  const PartitionKey alice =
      KeyFor(limiter->surface("api").value(), "alice", "");

  const bool drained = limiter->TryAcquire(alice, 20).admitted() &&
                       limiter->TryAcquire(alice).retry_after() == 100ms;
  clock->Advance(100ms);
  const bool refilled = limiter->TryAcquire(alice).admitted();

  const bool waited =
      WaitInALoop(*limiter, alice, [&](auto delay) { clock->Advance(delay); });
  clock->Advance(1h);
  const bool served =
      ServeOnAnotherThread(*limiter, alice, [] {}) &&
      WaitOnThisThread(*limiter, alice, {}) &&
      PayForWhatWasUsed(*limiter, alice, [] { return 3U; }).ok() &&
      limiter->Peek(alice)->tokens == 15;
  return drained && refilled && waited && served ? 0 : 1;
}
