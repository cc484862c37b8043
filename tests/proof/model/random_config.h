#ifndef RATION_TESTS_PROOF_MODEL_RANDOM_CONFIG_H_
#define RATION_TESTS_PROOF_MODEL_RANDOM_CONFIG_H_

#include <vector>

#include "proof/model/call.h"
#include "proof/model/dice.h"
#include "ration/config.h"

namespace ration::proof {

// A valid surface, with limits from anywhere in the allowed range and tiers for
// some of `callers`.
SurfaceConfig RandomConfig(Dice& dice, const std::vector<Caller>& callers);

// Changes one part of `config`, which stays valid.
void ChangeConfig(Dice& dice, const std::vector<Caller>& callers,
                  SurfaceConfig& config);

}  // namespace ration::proof

#endif  // RATION_TESTS_PROOF_MODEL_RANDOM_CONFIG_H_
