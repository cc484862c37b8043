#ifndef RATION_TESTS_PROOF_SCHEDULE_SMALL_RACES_H_
#define RATION_TESTS_PROOF_SCHEDULE_SMALL_RACES_H_

#include <string>
#include <vector>

#include "proof/schedule/race.h"

namespace ration::proof {

struct SmallRace {
  std::string name;
  int upsets;  // For ExploreAll.
  Race race;
};

// One for each place where the core's threads meet.
std::vector<SmallRace> SmallRaces();

}  // namespace ration::proof

#endif  // RATION_TESTS_PROOF_SCHEDULE_SMALL_RACES_H_
