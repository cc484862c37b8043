#ifndef RATION_TESTS_PROOF_EFFORT_H_
#define RATION_TESTS_PROOF_EFFORT_H_

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace ration::proof {

// How many times their usual number of seeds the seeded tests try: the
// environment's RATION_EFFORT, or 1.
inline std::uint64_t Effort() {
  const char* text = std::getenv("RATION_EFFORT");
  return text == nullptr
             ? 1
             : std::max<std::uint64_t>(std::strtoull(text, nullptr, 10), 1);
}

}  // namespace ration::proof

#endif  // RATION_TESTS_PROOF_EFFORT_H_
