#include "core/store/hashed_key.h"

#include "absl/random/random.h"

namespace ration::internal {

const HashSeed& ProcessHashSeed() {
  static const HashSeed seed = [] {
    absl::BitGen random;
    HashSeed drawn;
    for (std::uint64_t& word : drawn) word = random();
    return drawn;
  }();
  return seed;
}

}  // namespace ration::internal
