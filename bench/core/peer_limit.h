#ifndef RATION_BENCH_CORE_PEER_LIMIT_H_
#define RATION_BENCH_CORE_PEER_LIMIT_H_

#include <chrono>

#include "ration/config.h"

namespace ration::bench {

// A limit as the peers take it.
struct PeerLimit {
  explicit PeerLimit(const Limit& limit)
      : per_second(static_cast<double>(limit.tokens) /
                   std::chrono::duration<double>(limit.per).count()),
        burst(static_cast<double>(limit.effective_burst())) {}

  double per_second;
  double burst;
};

}  // namespace ration::bench

#endif  // RATION_BENCH_CORE_PEER_LIMIT_H_
