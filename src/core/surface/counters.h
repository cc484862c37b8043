#ifndef RATION_CORE_SURFACE_COUNTERS_H_
#define RATION_CORE_SURFACE_COUNTERS_H_

#include <cstddef>
#include <cstdint>
#include <iterator>

#include "core/base/sync.h"
#include "ration/internal/verdict.h"
#include "ration/partition_key.h"
#include "ration/statistics.h"

namespace ration::internal {

// Has one writer at a time, so it needs no locked instruction. Relaxed, since a
// count orders nothing and a reader may lag.
class Counter {
 public:
  // Returns the new count.
  std::uint64_t Increment() {
    const std::uint64_t count = count_.load(kRelaxed) + 1;
    count_.store(count, kRelaxed);
    return count;
  }
  std::uint64_t value() const { return count_.load(kRelaxed); }

 private:
  Atomic<std::uint64_t> count_{0};
};

// One thread's part of a surface's statistics.
class Counters {
 public:
  Counter& Admitted(PartitionKind kind) {
    return outcomes_[0][0][static_cast<std::size_t>(kind)];
  }
  Counter& For(PartitionKind kind, const Verdict& verdict) {
    if (verdict.reason == Reason::kNone) return Admitted(kind);
    return outcomes_[static_cast<std::size_t>(verdict.reason)]
                    [verdict.flags & Verdict::kAdmitted]
                    [static_cast<std::size_t>(kind)];
  }

  // Returns how many requests have had this outcome.
  std::uint64_t Count(PartitionKind kind, const Verdict& verdict) {
    if ((verdict.flags & Verdict::kOverflow) != 0) overflow_.Increment();
    return For(kind, verdict).Increment();
  }

  void CountOutage() { outages_.Increment(); }

  void AddTo(SurfaceStatistics& statistics) const {
    statistics.store_unavailable += outages_.value();
    statistics.overflow_requests += overflow_.value();
    for (std::size_t kind = 0; kind < std::size(kPartitionKinds); ++kind) {
      Outcomes& sum = statistics.by_kind[kind];
      sum.admitted += outcomes_[0][0][kind].value();
      for (std::size_t reason = 1; reason < std::size(kReasons); ++reason) {
        sum.refused_by_reason[reason] += outcomes_[reason][0][kind].value();
        sum.shadowed_by_reason[reason] += outcomes_[reason][1][kind].value();
      }
    }
  }

 private:
  static_assert(Verdict::kAdmitted == 1 && Reason::kNone == Reason{});

  // By reason, by whether shadow mode overruled it, and by kind.
  Counter outcomes_[std::size(kReasons)][2][std::size(kPartitionKinds)];
  Counter overflow_;
  Counter outages_;
};

}  // namespace ration::internal

#endif  // RATION_CORE_SURFACE_COUNTERS_H_
