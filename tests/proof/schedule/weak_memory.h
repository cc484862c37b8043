#ifndef RATION_TESTS_PROOF_SCHEDULE_WEAK_MEMORY_H_
#define RATION_TESTS_PROOF_SCHEDULE_WEAK_MEMORY_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <unordered_map>
#include <vector>

namespace ration::proof {

inline constexpr std::size_t kMostThreads = 4;

// Which values a load may see under the C++ memory model: the newest, or any
// older one that nothing happening before the load has overwritten or read
// past. Stores to one location are ordered as they are run, and no load sees a
// store that has not been run yet, so this is a part of what the standard
// allows and not the whole.
class WeakMemory {
 public:
  // For each thread, the last of its steps that is known.
  using View = std::array<std::uint32_t, kMostThreads>;

  struct Version {
    std::uint64_t value = 0;  // Set once it has been replaced.
    View released{};
    View first_seen{};  // The step at which each thread met it, or 0.
  };

  struct Location {
    std::pmr::vector<Version> versions;
    unsigned readers = 0;
    unsigned writers = 0;
  };

  explicit WeakMemory(std::pmr::memory_resource& memory)
      : locations_(&memory) {}

  Location& At(const void* address) {
    const auto found = locations_.find(address);
    if (found != locations_.end()) return found->second;
    std::pmr::vector<Version> versions(1, locations_.get_allocator());
    return locations_.emplace(address, Location{std::move(versions)})
        .first->second;
  }
  const auto& locations() const { return locations_; }

  // How many versions, counting back from the newest, `thread` may see.
  std::size_t Visible(std::size_t thread, const Location& location) const {
    const auto known = [&](const Version& version) {
      for (std::size_t other = 0; other < kMostThreads; ++other) {
        const std::uint32_t step = version.first_seen[other];
        if (step != 0 && step <= views_[thread][other]) return true;
      }
      return false;
    };
    const auto newest = location.versions.rbegin();
    return static_cast<std::size_t>(
        std::find_if(newest, location.versions.rend() - 1, known) - newest + 1);
  }

  void Read(std::size_t thread, Version& version, std::memory_order order) {
    See(thread, version);
    if (order != std::memory_order_relaxed &&
        order != std::memory_order_release) {
      Acquire(thread, version.released);
    }
  }

  // An update carries on the release sequence of the value it replaces.
  void Write(std::size_t thread, Location& location, std::uint64_t replaced,
             std::memory_order order, bool update) {
    location.versions.back().value = replaced;
    Version version;
    if (update) version.released = location.versions.back().released;
    See(thread, version);
    if (order != std::memory_order_relaxed &&
        order != std::memory_order_acquire) {
      Release(thread, version.released);
    }
    location.versions.push_back(version);
  }

  void Acquire(std::size_t thread, const View& from) {
    Merge(views_[thread], from);
  }
  void Release(std::size_t thread, View& to) { Merge(to, views_[thread]); }

 private:
  static void Merge(View& into, const View& from) {
    for (std::size_t i = 0; i < kMostThreads; ++i) {
      into[i] = std::max(into[i], from[i]);
    }
  }

  void See(std::size_t thread, Version& version) {
    const std::uint32_t step = ++views_[thread][thread];
    if (version.first_seen[thread] == 0) version.first_seen[thread] = step;
  }

  std::pmr::unordered_map<const void*, Location> locations_;
  std::array<View, kMostThreads> views_{};
};

}  // namespace ration::proof

#endif  // RATION_TESTS_PROOF_SCHEDULE_WEAK_MEMORY_H_
