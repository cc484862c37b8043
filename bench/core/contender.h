// The limiters under test, and the loop that times each of them alike.

#ifndef RATION_BENCH_CORE_CONTENDER_H_
#define RATION_BENCH_CORE_CONTENDER_H_

#include <benchmark/benchmark.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "scenario.h"
#include "traffic.h"

namespace ration::bench {

// One limiter, set up for one scenario.
class Contender {
 public:
  virtual ~Contender() = default;

  // One untimed call; an empty name is anonymous.
  virtual bool Admit(std::size_t surface, std::string_view name) = 0;
  // The timed loop. Returns how many tokens were admitted.
  virtual std::int64_t Run(benchmark::State& state, const Traffic& traffic) = 0;
  // Calls anonymously at full speed until `stop`.
  virtual void Flood(const std::atomic<bool>& stop) = 0;
};

// `Subject` has Anonymous(surface, cost) and Named(surface, name), which are
// inlined into the loops as they would be into a server.
template <typename Subject>
class ContenderFor final : public Contender {
 public:
  explicit ContenderFor(const Scenario& scenario)
      : scenario_(scenario), subject_(scenario) {}

  bool Admit(std::size_t surface, std::string_view name) override {
    if (name.empty()) return subject_.Anonymous(surface, 1);
    if constexpr (requires { subject_.Introduce(surface, name); }) {
      return subject_.Introduce(surface, name);
    }
    return subject_.Named(surface, name);
  }

  std::int64_t Run(benchmark::State& state, const Traffic& traffic) override {
    // The loops hold all they need by value, so that it stays in registers and
    // they time little but the limiter.
    Subject* const subject = &subject_;
    const Traffic::Request* const requests = traffic.requests.data();
    const std::size_t start = next_start_.fetch_add(Traffic::kCalls / 3 + 1);
    const auto request = [=](std::size_t call) {
      return requests[(start + call) % Traffic::kCalls];
    };

    if (scenario_.popularity == Popularity::kNeverAgain) {
      std::string name(traffic.names[0]);
      return Loop(state, [=, &name](std::size_t call) {
        const std::uint64_t serial = (start << 24) + call;
        std::memcpy(&name[name.size() - sizeof serial], &serial, sizeof serial);
        return subject->Named(0, name);
      });
    }
    if (scenario_.identities > 0) {
      const Names::View names = traffic.names.view();
      if (scenario_.surfaces == 1) {
        return Loop(state, [=](std::size_t call) {
          return subject->Named(0, names[request(call).identity]);
        });
      }
      return Loop(state, [=](std::size_t call) {
        return subject->Named(request(call).surface,
                              names[request(call).identity]);
      });
    }
    if (scenario_.surfaces > 1 || scenario_.most_cost > 1) {
      return Loop(
          state, [=, most_cost = scenario_.most_cost](std::size_t call) {
            const std::uint64_t cost = (call & (most_cost - 1)) + 1;
            return subject->Anonymous(request(call).surface, cost) ? cost : 0;
          });
    }
    return Loop(state, [=](std::size_t) { return subject->Anonymous(0, 1); });
  }

  void Flood(const std::atomic<bool>& stop) override {
    while (!stop.load(std::memory_order_relaxed)) {
      benchmark::DoNotOptimize(subject_.Anonymous(0, 1));
    }
  }

 private:
  template <typename MakeCall>
  [[gnu::noinline]] static std::int64_t Loop(benchmark::State& state,
                                             const MakeCall& make_call) {
    const MakeCall call = make_call;
    std::size_t calls = 0;
    std::int64_t admitted = 0;
    for (auto _ : state) admitted += static_cast<std::int64_t>(call(calls++));
    return admitted;
  }

  const Scenario scenario_;
  Subject subject_;
  // So that no two threads or runs make the same calls in step.
  alignas(128) std::atomic<std::size_t> next_start_{0};
};

struct Entrant {
  const char* name;
  std::unique_ptr<Contender> (*make)(const Scenario&);
};

std::unique_ptr<Contender> MakeRation(const Scenario& scenario);
std::unique_ptr<Contender> MakeFolly(const Scenario& scenario);
std::unique_ptr<Contender> MakeMutexMap(const Scenario& scenario);

// The peers that were built, and last Ration.
std::vector<Entrant> Entrants();

}  // namespace ration::bench

#endif  // RATION_BENCH_CORE_CONTENDER_H_
