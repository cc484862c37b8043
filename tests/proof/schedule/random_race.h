#ifndef RATION_TESTS_PROOF_SCHEDULE_RANDOM_RACE_H_
#define RATION_TESTS_PROOF_SCHEDULE_RANDOM_RACE_H_

#include "proof/model/dice.h"
#include "proof/schedule/race.h"

namespace ration::proof {

// Up to four threads that mix every kind of call on a few callers, under limits
// tight enough for each call to matter.
Race RandomRace(Dice& dice);

}  // namespace ration::proof

#endif  // RATION_TESTS_PROOF_SCHEDULE_RANDOM_RACE_H_
