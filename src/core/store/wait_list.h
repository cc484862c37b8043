#ifndef RATION_CORE_STORE_WAIT_LIST_H_
#define RATION_CORE_STORE_WAIT_LIST_H_

#include <cstdint>

namespace ration::internal {

class Waiter;

// Waiters in order of arrival, linked through themselves in a ring.
struct WaitList {
  Waiter* first = nullptr;
  std::uint64_t tokens = 0;  // The sum of their costs.
  std::int32_t size = 0;
};

}  // namespace ration::internal

#endif  // RATION_CORE_STORE_WAIT_LIST_H_
