#ifndef RATION_BENCH_SOAK_FAILING_NEW_H_
#define RATION_BENCH_SOAK_FAILING_NEW_H_

namespace ration::soak {

// While one lives, operator new fails on its thread, in every form.
class OutOfMemory {
 public:
  OutOfMemory();
  OutOfMemory(const OutOfMemory&) = delete;
  OutOfMemory& operator=(const OutOfMemory&) = delete;
  ~OutOfMemory();
};

}  // namespace ration::soak

#endif  // RATION_BENCH_SOAK_FAILING_NEW_H_
