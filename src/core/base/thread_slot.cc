#include "core/base/thread_slot.h"

#include <mutex>
#include <new>
#include <utility>

namespace ration::internal {

RATION_STATIC_TLS constinit thread_local std::uint32_t this_thread_slot =
    kNoThreadSlot;

namespace {

struct Slot {
  std::uint32_t number;
  Slot* next_free;
};

// Its hand-over also orders a slot's old thread before its new one.
constinit std::mutex slots_mutex;
constinit Slot* free_slots = nullptr;
constinit std::uint32_t slot_count = 0;

constinit thread_local bool thread_exiting = false;

class SlotOwner {
 public:
  ~SlotOwner() {
    thread_exiting = true;
    this_thread_slot = kNoThreadSlot;
    if (slot_ == nullptr) return;
    const std::lock_guard lock(slots_mutex);
    slot_->next_free = std::exchange(free_slots, slot_);
  }

  void Claim() {
    const std::lock_guard lock(slots_mutex);
    if (free_slots != nullptr) {
      slot_ = std::exchange(free_slots, free_slots->next_free);
    } else {
      slot_ = new (std::nothrow) Slot{slot_count, nullptr};
      if (slot_ == nullptr) return;
      ++slot_count;
    }
    this_thread_slot = slot_->number;
  }

 private:
  Slot* slot_ = nullptr;
};

}  // namespace

std::uint32_t ClaimThreadSlot() {
  if (this_thread_slot == kNoThreadSlot && !thread_exiting) {
    thread_local SlotOwner owner;
    owner.Claim();
  }
  return this_thread_slot;
}

}  // namespace ration::internal
