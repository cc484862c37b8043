// Where the token buckets of `shared` surfaces live. <ration/redis.h> makes
// one, and LimiterOptions takes it. To use a Redis client of your own,
// implement ration::redis::ScriptClient rather than this.
//
// Thread safety: one store may serve several limiters at once.
// Lifetime: each limiter keeps its store alive.

#ifndef RATION_SHARED_STORE_H_
#define RATION_SHARED_STORE_H_

#include <memory>

namespace ration {

namespace internal {
class SharedBuckets;
}  // namespace internal

class SharedStore {
 public:
  virtual ~SharedStore() = default;

  // Not part of the API. A limiter calls it once for each shared surface, and
  // destroys the result before the store.
  virtual std::unique_ptr<internal::SharedBuckets> Open() = 0;
};

}  // namespace ration

#endif  // RATION_SHARED_STORE_H_
