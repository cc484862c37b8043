#ifndef RATION_CORE_REQUEST_LOCKED_REQUEST_H_
#define RATION_CORE_REQUEST_LOCKED_REQUEST_H_

#include <cstddef>
#include <cstdint>

#include "core/surface/rules.h"
#include "core/surface/surface_state.h"

namespace ration::internal {

// A request of a client or profile whose partition is locked and fits `plan`.
struct LockedRequest {
  // Decides it under all of its limits, and fills in `out` but for the
  // fingerprint.
  void Decide(SurfaceState& surface, Lane& lane, Verdict& out) const {
    if (IsNarrow()) [[likely]] {
      DecideIn<NarrowTicks>(surface, lane, out);
    } else {
      DecideWide(*this, surface, lane, out);
    }
  }

  const Policy& policy;
  const Plan& plan;
  Rates rates;  // Those of `plan`.
  Ticks* full_at;
  Extension* extension;
  Nanos now;
  std::uint64_t cost;

 private:
  bool IsNarrow() const {
    Ticks all = 0;
    for (std::size_t i = 0; i < rates.size(); ++i) all |= full_at[i];
    return all >> 63 == 0 && now <= plan.narrow_until &&
           cost <= plan.least_burst;
  }

  template <typename T>
  void DecideIn(SurfaceState& surface, Lane& lane, Verdict& out) const {
    out.holder = {&surface, extension};

    const Draw draw = DrawIf(true);
    const bool easy = AllPass<T>(rates, full_at, now, cost) &&
                      in_flight() < plan.max_in_flight &&
                      ((draw.tokens == 0 && draw.permits == 0) ||
                       Commons::TakeFromBatch(lane, draw, now));
    if (!easy && !DrawOrRefuse<T>(*this, surface, lane, out)) return;

    SpendAll<T>(rates, full_at, now, cost);
    if (plan.needs_permit) ++extension->in_flight;
    SetQuota<T>(rates, full_at, now, {}, out);
    SetOutcome(policy, plan.resolution, {}, cost,
               plan.needs_permit ? Verdict::kPermit : 0, out);
  }

  // This and DrawOrRefuse take a copy, so that the original can stay in
  // registers.
  [[gnu::noinline, gnu::flatten]] static void DecideWide(LockedRequest request,
                                                         SurfaceState& surface,
                                                         Lane& lane,
                                                         Verdict& out) {
    request.DecideIn<Ticks>(surface, lane, out);
  }

  std::int64_t in_flight() const {
    return plan.needs_permit ? extension->in_flight : 0;
  }

  // What it needs from the commons, given whether its own limits pass.
  Draw DrawIf(bool passes) const {
    return {false, policy.total.empty() ? 0 : cost,
            passes && plan.needs_permit ? 1 : 0};
  }

  // Draws from the commons, or else fills in the refusal.
  template <typename T>
  [[gnu::noinline]] static bool DrawOrRefuse(LockedRequest request,
                                             SurfaceState& surface, Lane& lane,
                                             Verdict& out) {
    const Plan& plan = request.plan;
    Refusal refusal =
        CheckCaller<T>(plan, plan.rates, request.full_at, request.in_flight(),
                       request.now, request.cost);
    if (const Draw draw = request.DrawIf(!refusal);
        draw.tokens != 0 || draw.permits != 0) {
      refusal = surface.commons().DecideNamed(lane, draw, refusal, request.now);
    }
    if (!refusal) return true;
    SetQuota<T>(plan.rates, request.full_at, request.now, refusal, out);
    SetOutcome(request.policy, plan.resolution, refusal, request.cost, 0, out);
    return false;
  }
};

}  // namespace ration::internal

#endif  // RATION_CORE_REQUEST_LOCKED_REQUEST_H_
