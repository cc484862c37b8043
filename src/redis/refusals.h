// What this process knows of the buckets that refused it, so that a flood stays
// here and does not reach the server.
//
// Others can only spend, so a bucket holds no more than it was seen to hold
// plus its refill since. Whatever that would refuse, the server would. Only
// tokens going back break this, so they erase what was seen, and a Ticket keeps
// out a reply that was already on its way.

#ifndef RATION_REDIS_REFUSALS_H_
#define RATION_REDIS_REFUSALS_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/surface/shared_buckets.h"
#include "ration/clock.h"
#include "redis/script.h"

namespace ration::redis {

using internal::Refusal;
using internal::SharedAnswer;
using internal::SharedLimits;

// The states of one key's buckets, whose time 0 is `seen_at`.
struct Sighting {
  std::uint64_t revision = 0;
  Nanos seen_at = 0;
  Nanos until = 0;  // When it stops being used.
  std::vector<internal::Ticks> full_at;

  bool Holds(std::uint64_t wanted_revision, Nanos now) const {
    return !full_at.empty() && revision == wanted_revision && now < until;
  }
};

// Counts the times that tokens went back. A sighting is kept only if the count
// is what it was before the server was asked. It changes under the lock that
// guards the sightings, and is compared there; an old value read outside only
// loses a sighting, so relaxed is enough.
using Ticket = std::uint64_t;

// The sighting of a key that every thread meets. Each reads a copy of its own,
// so that a flood scales with the cores. Thread-safe.
class CommonSighting {
 public:
  Ticket ticket() const { return ticket_.load(std::memory_order_relaxed); }

  // Calls `visit` under a lock, with an empty sighting if there is none.
  void Visit(auto visit) {
    Copy& copy = OwnCopy();
    const std::lock_guard lock(copy.mutex);
    if (copy.version != version_.load(std::memory_order_relaxed)) Refresh(copy);
    visit(copy.sighting);
  }

  // With `extend`, it lasts at least as long as the one it replaces.
  void Note(Ticket ticket, Sighting sighting, bool extend);
  void Forget();

 private:
  struct alignas(128) Copy {
    std::mutex mutex;  // Guards the rest. Taken before `mutex_`.
    std::uint64_t version = 0;
    Sighting sighting;
  };

  Copy& OwnCopy();
  void Refresh(Copy& copy);

  std::array<Copy, 32> copies_;
  std::mutex mutex_;  // Guards `latest_`, and writes to the rest.
  Sighting latest_;
  std::atomic<Ticket> ticket_ = 0;
  // Relaxed: `latest_` is read under the lock, and a call that comes after a
  // change sees this changed, whatever the order.
  std::atomic<std::uint64_t> version_ = 0;
};

// The sightings of clients and profiles. Thread-safe.
class NamedSightings {
 public:
  struct Name {
    PartitionKind kind;
    std::string_view text;
  };

  Ticket ticket(Name name) {
    return ShardOf(name).ticket.load(std::memory_order_relaxed);
  }

  // Calls `visit` under a lock, if there is a sighting.
  void Visit(Name name, auto visit) {
    if (size() == 0) return;
    Shard& shard = ShardOf(name);
    const std::lock_guard lock(shard.mutex);
    const auto found = shard.sightings.find(name.text);
    if (found != shard.sightings.end()) visit(found->second);
  }

  // Past `most`, others make room: forgetting a refusal gives nobody a token.
  void Note(Name name, Ticket ticket, Sighting sighting, std::int64_t most);
  void Forget(Name name);

  // Relaxed: readers take it as a hint, and writers settle it under locks.
  std::int64_t size() const { return size_.load(std::memory_order_relaxed); }

 private:
  // A tree has no rehash to pause for, and a place to resume sweeping from.
  using Map = std::map<std::string, Sighting, std::less<>>;

  struct alignas(128) Shard {
    std::mutex mutex;  // Guards the next two.
    Map sightings;
    Map::iterator sweep = sightings.end();
    std::atomic<Ticket> ticket = 0;
  };

  Shard& ShardOf(Name name);
  // These three need the shard's lock.
  void Erase(Shard& shard, Map::iterator entry);
  void Erase(Shard& shard, std::string_view name);
  // The next entry in a round of a shard that is not empty.
  static Map::iterator NextToSweep(Shard& shard);

  void EvictOne();

  std::array<Shard, 64> shards_;
  std::atomic<std::int64_t> size_ = 0;
  std::atomic<std::size_t> next_to_evict_from_ = 0;
};

// All the sightings of one surface. Thread-safe.
class Refusals {
 public:
  using Name = NamedSightings::Name;

  // A null `clock` is the system's monotonic one.
  explicit Refusals(std::shared_ptr<Clock> clock) : clock_(std::move(clock)) {}

  // A refusal, if the caller was refused lately and `cost` still cannot pass.
  std::optional<SharedAnswer> Recall(Name name, const SharedLimits& limits,
                                     std::uint64_t cost);
  // The same for `total` alone.
  Refusal RecallTotal(const SharedLimits& limits, std::uint64_t cost) {
    return CheckTotal(limits, cost, /*even_if_over=*/false);
  }

  Ticket CallerTicket(Name name);
  Ticket TotalTicket() const { return total_.ticket(); }

  // What the server has just said, to be used for the next `hold`.
  void NoteCaller(Name name, const SharedLimits& limits, Ticket ticket,
                  const BucketStates& full_at, Nanos hold);
  void NoteTotal(const SharedLimits& limits, Ticket ticket,
                 const BucketStates& full_at, Nanos hold);

  // Each adds one to the ticket.
  void ForgetCaller(Name name);
  void ForgetTotal() { total_.Forget(); }

  std::int64_t names_held() const { return named_.size(); }

 private:
  Nanos Now() const;
  Refusal CheckTotal(const SharedLimits& limits, std::uint64_t cost,
                     bool even_if_over);
  Sighting SightingOf(const SharedLimits& limits, Rates rates,
                      const BucketStates& full_at, Nanos hold) const;

  const std::shared_ptr<Clock> clock_;
  CommonSighting anonymous_;
  CommonSighting total_;
  NamedSightings named_;
};

// The answer that reports the longer of two waits, or an admission for none.
inline void SetRefusal(const Refusal& own, Refusal total,
                       SharedAnswer& answer) {
  if (total) total.reason = Reason::kTotalRate;
  const Refusal worse = Worse(own, total);
  answer.reason = worse.reason;
  answer.limit_index = worse.limit_index;
  answer.wait = worse.wait;
}

}  // namespace ration::redis

#endif  // RATION_REDIS_REFUSALS_H_
