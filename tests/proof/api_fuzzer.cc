// Sequences of API calls, chosen by libFuzzer and judged by the model.

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>

#include "core/base/thread_slot.h"
#include "proof/model/random_session.h"

namespace {

// The limiter tells threads apart by their slots, so one thread can play all.
void RunAs(int thread, const std::function<void()>& work) {
  ration::internal::this_thread_slot = static_cast<std::uint32_t>(thread);
  work();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size) {
  ration::proof::Dice dice({data, data + size});
  const ration::proof::Session session = RunRandomSession(dice, RunAs);
  if (session.fault) {
    std::fputs(ToString(session).c_str(), stderr);
    std::abort();
  }
  return 0;
}
