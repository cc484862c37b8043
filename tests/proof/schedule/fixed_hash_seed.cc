// In place of the core's random seed, so that a schedule repeats in every run.

#include <algorithm>
#include <random>

#include "core/store/hashed_key.h"

namespace ration::internal {

const HashSeed& ProcessHashSeed() {
  static const HashSeed seed = [] {
    std::mt19937_64 random;
    HashSeed fixed;
    std::generate(fixed.begin(), fixed.end(), random);
    return fixed;
  }();
  return seed;
}

}  // namespace ration::internal
