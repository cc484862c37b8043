#include "core/api/surfaces.h"

#include <utility>

#include "core/policy/faults.h"
#include "core/request/waiter.h"

namespace ration::internal {

Surfaces::Surfaces(LimiterOptions options)
    : runtime_(std::make_shared<Runtime>(std::move(options.clock))),
      shared_store_(std::move(options.shared_store)) {}

Surfaces::~Surfaces() {
  for (const auto& buckets : shared_buckets_) buckets->AwaitAnswers();
  for (const auto& [name, surface] : surfaces_) {
    Commons::Exclusive commons(surface->commons());
    commons.Close(surface);
    Waiter::WakeAll(commons.books());
  }
}

absl::Status Surfaces::CheckChange(const Config& config) const {
  std::vector<ConfigFault> faults = FindFaults(config);
  if (!config_.surfaces.empty() && config.redis != config_.redis) {
    faults.push_back(
        {{{"redis"}},
         "cannot change while the limiter runs; restart to apply"});
  }
  for (const auto& [name, running] : config_.surfaces) {
    const auto wanted = config.surfaces.find(name);
    if (wanted == config.surfaces.end()) {
      faults.push_back(
          {{{"surfaces"}, {name}}, "a surface in use cannot be removed"});
    } else if (wanted->second.shared != running.shared) {
      faults.push_back({{{"surfaces"}, {name}, {"shared"}},
                        "cannot change while the limiter runs"});
    }
  }
  for (const auto& [name, surface] : config.surfaces) {
    if (surface.shared && shared_store_ == nullptr) {
      faults.push_back({{{"surfaces"}, {name}, {"shared"}},
                        "the limiter was given no shared store; "
                        "ration::redis::CreateLimiter makes one from [redis]"});
    }
  }
  return StatusOf(faults);
}

absl::Status Surfaces::Apply(const Config& config) {
  const std::lock_guard apply_lock(apply_mutex_);
  if (absl::Status status = CheckChange(config); !status.ok()) return status;

  config_.redis = config.redis;
  for (const auto& [name, wanted] : config.surfaces) {
    const auto running = config_.surfaces.find(name);
    if (running != config_.surfaces.end() && running->second == wanted)
      continue;
    // Made first, so that recording the change cannot fail once it is made.
    auto record = decltype(config_.surfaces){{name, wanted}}.extract(name);
    SurfaceState* surface = Find(name);
    if (surface != nullptr) {
      surface->Reconfigure(wanted);
    } else {
      if (wanted.shared) shared_buckets_.push_back(shared_store_->Open());
      auto added = std::make_shared<SurfaceState>(
          name, wanted, runtime_,
          wanted.shared ? shared_buckets_.back().get() : nullptr);
      const std::lock_guard lock(mutex_);
      surfaces_.emplace(name, std::move(added));
    }
    config_.surfaces.erase(name);
    config_.surfaces.insert(std::move(record));
    if (surface != nullptr) Waiter::MoveUpAll(*surface);
  }
  return absl::OkStatus();
}

SurfaceState* Surfaces::Find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = surfaces_.find(name);
  return found == surfaces_.end() ? nullptr : found->second.get();
}

std::vector<SurfaceState*> Surfaces::All() const {
  const std::lock_guard lock(mutex_);
  std::vector<SurfaceState*> all;
  all.reserve(surfaces_.size());
  for (const auto& [name, surface] : surfaces_) all.push_back(surface.get());
  return all;
}

}  // namespace ration::internal
