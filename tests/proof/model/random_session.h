#ifndef RATION_TESTS_PROOF_MODEL_RANDOM_SESSION_H_
#define RATION_TESTS_PROOF_MODEL_RANDOM_SESSION_H_

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "proof/model/call.h"
#include "proof/model/dice.h"

namespace ration::proof {

inline constexpr int kSessionThreads = 3;

// Runs `work` as the thread of that number, and returns when it is done.
using RunAs =
    std::function<void(int thread, const std::function<void()>& work)>;

struct Session {
  SurfaceConfig config;
  std::vector<std::pair<Call, Result>> calls{};
  // What was wrong with the last call.
  std::optional<std::string> fault{};
};

// Makes a limiter and one call after another on it, all chosen by `dice`, until
// the dice run out or the model finds a fault.
Session RunRandomSession(Dice& dice, const RunAs& run_as);

// The whole session, a call to a line.
std::string ToString(const Session& session);

}  // namespace ration::proof

#endif  // RATION_TESTS_PROOF_MODEL_RANDOM_SESSION_H_
