// A small number for each running thread, reused after the thread ends. State
// indexed by it passes to the next thread as it is, so it is bounded by the
// most threads that ever ran at once and needs no clean-up at thread exit.

#ifndef RATION_CORE_BASE_THREAD_SLOT_H_
#define RATION_CORE_BASE_THREAD_SLOT_H_

#include <cstdint>
#include <limits>

namespace ration::internal {

inline constexpr std::uint32_t kNoThreadSlot =
    std::numeric_limits<std::uint32_t>::max();

// One load instead of a call. Only glibc keeps room for this in libraries that
// are loaded late.
#ifdef __GLIBC__
#define RATION_STATIC_TLS [[gnu::tls_model("initial-exec")]]
#else
#define RATION_STATIC_TLS
#endif

RATION_STATIC_TLS extern constinit thread_local std::uint32_t this_thread_slot;

// Sets `this_thread_slot` if it is unset, and returns it. It stays
// kNoThreadSlot if memory ran out or the thread has already begun to exit.
std::uint32_t ClaimThreadSlot();

}  // namespace ration::internal

#endif  // RATION_CORE_BASE_THREAD_SLOT_H_
