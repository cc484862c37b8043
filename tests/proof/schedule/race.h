// A few threads' calls on one limiter, as a Trial that checks they are
// linearizable: the model must accept them in some order that keeps each call
// after those that had returned when it began.

#ifndef RATION_TESTS_PROOF_SCHEDULE_RACE_H_
#define RATION_TESTS_PROOF_SCHEDULE_RACE_H_

#include <vector>

#include "proof/model/call.h"
#include "proof/schedule/explorer.h"
#include "ration/config.h"

namespace ration::proof {

struct Race {
  SurfaceConfig config;
  // Made first, one at a time, each as the thread it names.
  std::vector<Call> before{};
  std::vector<std::vector<Call>> threads{};
  // Made last. After them each thread tries each caller once more, and every
  // balance and count is read.
  std::vector<Call> after{};
  // Whether the race is also each thread's first use of the limiter.
  bool cold = false;
  // If not, the statistics need only account for every request and permit.
  bool linearizable = true;
};

// A request with ticket 0 gets a ticket of its own, kept until the end.
Trial TrialOf(Race race);

}  // namespace ration::proof

#endif  // RATION_TESTS_PROOF_SCHEDULE_RACE_H_
