// Everything the core synchronises with. Tests build the core again with
// RATION_SYNC_HEADER naming their own versions, to force thread schedules.

#ifndef RATION_CORE_BASE_SYNC_H_
#define RATION_CORE_BASE_SYNC_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <mutex>
#include <thread>

#ifdef RATION_SYNC_HEADER
#include RATION_SYNC_HEADER
#else
namespace ration::internal {

template <typename T>
using Atomic = std::atomic<T>;

// Waits a little longer each time for another thread to leave a short section.
class Backoff {
 public:
  bool spinning() const { return rounds_ < kSpins; }

  void Pause() {
    if (spinning()) {
      // Each look takes the line from its holder, so looks are spaced out.
      for (int i = 0; i < kPausesPerSpin; ++i) {
#if defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        asm volatile("isb");
#endif
      }
    } else if (rounds_ < kSpins + kYields) {
      std::this_thread::yield();
    } else {
      // Yielding never lets a holder of lower priority run; sleeping does.
      std::this_thread::sleep_for(std::chrono::microseconds(20));
      return;
    }
    ++rounds_;
  }

 private:
  static constexpr int kPausesPerSpin = 16;
  static constexpr int kSpins = 16;
  static constexpr int kYields = 16;

  int rounds_ = 0;
};

// Spins before it sleeps, since its sections are far shorter than a wake-up.
// Not absl::Mutex: its deadlock detector, on in some distributions, allocates.
class Mutex {
 public:
  void lock() {
    for (Backoff backoff; backoff.spinning(); backoff.Pause()) {
      if (mutex_.try_lock()) return;
    }
    mutex_.lock();
  }
  bool try_lock() { return mutex_.try_lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

}  // namespace ration::internal
#endif

namespace ration::internal {

inline constexpr std::size_t kCacheLine = 64;

// Takes a line from another core in one step, where a load and then a store
// would need two. `address` need not be valid.
inline void PrefetchToWrite(const void* address) {
#ifdef __x86_64__
  // The builtin would need -mprfchw to do more than fetch it for reading.
  asm("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

inline constexpr auto kRelaxed = std::memory_order_relaxed;
inline constexpr auto kAcquire = std::memory_order_acquire;
inline constexpr auto kRelease = std::memory_order_release;
inline constexpr auto kAcquireRelease = std::memory_order_acq_rel;

}  // namespace ration::internal

#endif  // RATION_CORE_BASE_SYNC_H_
