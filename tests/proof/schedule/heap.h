// The allocator of the schedule tests, behind operator new. Within a trial it
// hands out the same addresses every time and never reuses one, so a schedule
// can be replayed, and a use after free or a leak can be seen.

#ifndef RATION_TESTS_PROOF_SCHEDULE_HEAP_H_
#define RATION_TESTS_PROOF_SCHEDULE_HEAP_H_

#include <cstddef>

namespace ration::proof::heap {

// Each thread of a trial has a region, so that its addresses do not depend on
// what the others allocate.
inline constexpr int kRegions = 5;
// For whatever outlives a trial.
inline constexpr int kSystem = -1;

// Returns the region that was in use.
int Use(int region);

class Scope {
 public:
  explicit Scope(int region) : previous_(Use(region)) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { Use(previous_); }

 private:
  int previous_;
};

bool IsFreed(const void* address);

// Empties the regions, and returns how many blocks had not been freed.
std::size_t Reset();

}  // namespace ration::proof::heap

#endif  // RATION_TESTS_PROOF_SCHEDULE_HEAP_H_
