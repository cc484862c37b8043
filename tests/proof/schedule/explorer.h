// Runs one trial again and again under different schedules.

#ifndef RATION_TESTS_PROOF_SCHEDULE_EXPLORER_H_
#define RATION_TESTS_PROOF_SCHEDULE_EXPLORER_H_

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>

#include "proof/schedule/scheduler.h"

namespace ration::proof {

// Builds its state, calls RunConcurrently, and returns what went wrong, if
// anything. It does the same whenever the schedule is the same, and frees all
// that it allocates.
using Trial = std::function<std::optional<std::string>(Schedule&)>;

struct Exploration {
  std::uint64_t schedules = 0;
  // The first, with the choices that led to it.
  std::optional<std::string> fault;
};

inline constexpr int kAnyUpsets = std::numeric_limits<int>::max();

// Every schedule with at most `upsets` preemptions and stale loads together.
// Switching from a thread that has blocked or ended is free.
Exploration ExploreAll(int upsets, const Trial& trial);

Exploration ExploreRandomly(std::uint64_t seed, std::uint64_t schedules,
                            const Trial& trial);

}  // namespace ration::proof

#endif  // RATION_TESTS_PROOF_SCHEDULE_EXPLORER_H_
