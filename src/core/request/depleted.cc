#include "core/request/depleted.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "core/request/access.h"
#include "core/request/quota.h"

namespace ration::internal {
namespace {

struct Candidate {
  double used = 0;  // Of the burst. It only ranks, so rounding does no harm.
  Rate rate{};
  Ticks balance = 0;
  PartitionKind kind{};
  std::string name;
};

bool UsedMore(const Candidate& a, const Candidate& b) {
  return a.used > b.used;
}

// Without the name.
Candidate Weigh(OpenCaller& caller) {
  Candidate worst;
  const Ticks* full_at = caller.partition.full_at();
  for (const Rate& rate : caller.rates()) {
    const Ticks balance = BalanceAt(rate, *full_at++, caller.now);
    if (balance == Capacity(rate)) continue;
    const double used = static_cast<double>(Capacity(rate) - balance) /
                        static_cast<double>(Capacity(rate));
    if (used <= worst.used) continue;
    worst.used = used;
    worst.rate = rate;
    worst.balance = balance;
  }
  return worst;
}

}  // namespace

std::vector<DepletedIdentity> MostDepleted(SurfaceState& surface,
                                           std::size_t count) {
  if (count == 0) return {};
  std::vector<Candidate> heap;  // The least depleted on top.
  surface.roster().ForEach(
      *Lanes::Lease(surface.lanes()), [&](OpenCaller& caller) {
        Candidate candidate = Weigh(caller);
        if (candidate.used <= (heap.size() < count ? 0 : heap.front().used)) {
          return;
        }
        Partition::NameBuffer buffer;
        candidate.name = caller.partition.get()->Name(buffer);
        candidate.kind = KindOf(caller.partition.get()->shape());
        caller.partition.Unlock();
        heap.push_back(std::move(candidate));
        std::push_heap(heap.begin(), heap.end(), UsedMore);
        if (heap.size() > count) {
          std::pop_heap(heap.begin(), heap.end(), UsedMore);
          heap.pop_back();
        }
      });
  std::sort_heap(heap.begin(), heap.end(), UsedMore);

  std::vector<DepletedIdentity> identities;
  absl::flat_hash_set<std::string> listed;  // One that moved was met twice.
  for (const Candidate& candidate : heap) {
    std::string key = ToString(
        RebuildKey(Access::SurfaceOf(surface), candidate.kind, candidate.name));
    if (!listed.insert(key).second) continue;
    identities.push_back(
        {std::move(key), QuotaOf(candidate.rate, candidate.balance)});
  }
  return identities;
}

}  // namespace ration::internal
