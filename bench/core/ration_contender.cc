// Ration through its public API, with the real clock and statistics on.

#include <chrono>
#include <string>

#include "contender.h"
#include "ration/limiter.h"

namespace ration::bench {
namespace {

using namespace std::chrono_literals;

class RationLimiter {
 public:
  explicit RationLimiter(const Scenario& scenario) {
    SurfaceConfig surface = scenario.config;
    const Names names(scenario.tiers, scenario.name_bytes);
    for (std::size_t i = 0; i < scenario.tiers; ++i) {
      surface.clients[std::string(names[i])].caller = surface.caller;
    }
    Config config;
    for (std::size_t i = 0; i < scenario.surfaces; ++i) {
      config.surfaces[std::to_string(i)] = surface;
    }
    limiter_ = Limiter::Create(config).value();
    for (const auto& [name, unused] : config.surfaces) {
      surfaces_.push_back(limiter_->surface(name).value());
    }
  }

  bool Anonymous(std::size_t surface, std::uint64_t cost) {
    // Hides from the compiler that both names are empty, as a server would.
    std::size_t size = 0;
    asm volatile("" : "+r"(size));
    const std::string_view none("", size);
    return limiter_->TryAcquire(KeyFor(surfaces_[surface], none, none), cost)
        .admitted();
  }

  bool Named(std::size_t surface, std::string_view name) {
    return limiter_->TryAcquire(KeyFor(surfaces_[surface], name, {}))
        .admitted();
  }

 protected:
  std::unique_ptr<Limiter> limiter_;
  std::vector<Surface> surfaces_;
};

// Every other way in. Each gives true if it did what its name says, except for
// the cancelled wait, which counts as a refusal.
class RationOtherCalls : public RationLimiter {
 public:
  explicit RationOtherCalls(const Scenario& scenario)
      : RationLimiter(scenario), call_(scenario.call) {}

  bool Named(std::size_t surface, std::string_view name) {
    const PartitionKey key = KeyFor(surfaces_[surface], name, {});
    switch (call_) {
      case Call::kTryAcquire:
        break;
      case Call::kReadQuota:
        return limiter_->TryAcquire(key).quota()->remaining > 0;
      case Call::kTryAcquireAsync: {
        bool admitted = false;
        limiter_->TryAcquireAsync(
            key, 1, [&](Decision decision) { admitted = decision.admitted(); });
        return admitted;
      }
      case Call::kAcquire:
        return limiter_->Acquire(key, 1s).admitted();
      case Call::kReserve:
        return limiter_->Reserve(key, 1s).Poll()->admitted();
      case Call::kQueueAndCancel:
        return limiter_->Reserve(key, 1000h).Poll().has_value();
      case Call::kRefund: {
        Decision decision = limiter_->TryAcquire(key, 2);
        return limiter_->Refund(key, decision, 1).value() == 1;
      }
      case Call::kCharge:
        return limiter_->Charge(key, 1).ok();
      case Call::kReset:
        return limiter_->Reset(key).ok();
      case Call::kPeek:
        return limiter_->Peek(key)->tokens > 0;
    }
    return RationLimiter::Named(surface, name);
  }

  // So that the identities are held whatever the call is.
  bool Introduce(std::size_t surface, std::string_view name) {
    return RationLimiter::Named(surface, name);
  }

 private:
  const Call call_;
};

}  // namespace

std::unique_ptr<Contender> MakeRation(const Scenario& scenario) {
  if (scenario.call == Call::kTryAcquire) {
    return std::make_unique<ContenderFor<RationLimiter>>(scenario);
  }
  return std::make_unique<ContenderFor<RationOtherCalls>>(scenario);
}

}  // namespace ration::bench
