#ifndef RATION_CORE_BASE_CALL_COUNT_H_
#define RATION_CORE_BASE_CALL_COUNT_H_

#include <condition_variable>
#include <cstddef>
#include <mutex>

namespace ration::internal {

// Counts calls under way, so that their owner can outwait them. Thread-safe.
class CallCount {
 public:
  void Begin() {
    const std::lock_guard lock(mutex_);
    ++count_;
  }

  // Notifies under the lock, since the waiter may then destroy this.
  void End() {
    const std::lock_guard lock(mutex_);
    if (--count_ == 0) none_left_.notify_all();
  }

  void AwaitNone() {
    std::unique_lock lock(mutex_);
    none_left_.wait(lock, [&] { return count_ == 0; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable none_left_;
  std::size_t count_ = 0;  // Guarded by `mutex_`.
};

}  // namespace ration::internal

#endif  // RATION_CORE_BASE_CALL_COUNT_H_
