// Each call is timed by itself, so every figure includes one reading of the
// precise clock, and whatever the operating system did meanwhile.

#include <algorithm>
#include <chrono>
#include <thread>
#include <vector>

#include "contender.h"
#include "ration/limiter.h"
#include "suites.h"

namespace ration::bench {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMillion = 1'000'000;

template <typename Work>
double Nanoseconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(
             std::chrono::steady_clock::now() - start)
      .count();
}

// Times `admit(0)` to `admit(kMillion - 1)`, all of which must be admitted.
template <typename Admit>
void ReportPercentiles(benchmark::State& state, Admit admit) {
  std::vector<double> times(kMillion, 1);
  for (auto _ : state) {
    for (std::size_t i = 0; i < kMillion; ++i) {
      times[i] = Nanoseconds([&] { Require(admit(i), "latency"); });
    }
  }
  std::sort(times.begin(), times.end());
  state.counters["p50 ns"] = times[kMillion / 2];
  state.counters["p99 ns"] = times[kMillion - kMillion / 100];
  state.counters["p99.9 ns"] = times[kMillion - kMillion / 1000];
  state.counters["p99.99 ns"] = times[kMillion - kMillion / 10'000];
  state.counters["worst ns"] = times.back();
}

void Growing(benchmark::State& state, const Entrant& entrant) {
  const Names names(kMillion, 15);
  const std::unique_ptr<Contender> contender = entrant.make(
      {.name = "", .config = {.caller = {Scarce()}, .anonymous = {Scarce()}}});
  ReportPercentiles(
      state, [&](std::size_t i) { return contender->Admit(0, names[i]); });
}

// What the machine adds by itself to calls about as long as adding an identity.
void NoLimiter(benchmark::State& state) {
  ReportPercentiles(state, [](std::size_t) {
    const auto end = std::chrono::steady_clock::now() + 150ns;
    while (std::chrono::steady_clock::now() < end) {
    }
    return true;
  });
}

void Client(benchmark::State& state, const Entrant& entrant, bool flooded) {
  const Names names(1000, 15);
  const std::unique_ptr<Contender> contender = entrant.make(
      {.name = "",
       .config = {.caller = {Generous()}, .anonymous = {{1000, 1s}}}});
  std::atomic<bool> stop = !flooded;
  const std::jthread flood([&] { contender->Flood(stop); });
  ReportPercentiles(state, [&](std::size_t i) {
    return contender->Admit(0, names[i % 1000]);
  });
  stop = true;
}

// A limiter that holds the first million of two million names.
struct FullTable {
  explicit FullTable(Limit limit)
      : config{
            .surfaces = {
                {"api", {.caller = {limit}, .max_partitions = 2 * kMillion}}}} {
    for (std::size_t i = 0; i < kMillion; ++i) Require(Admit(i), "filling");
    Require(identities() == kMillion, "filling");
  }

  bool Admit(std::size_t i) const {
    const Decision decision = limiter->TryAcquire(KeyFor(api, names[i], {}));
    return decision.admitted() && !decision.overflowed();
  }
  std::uint64_t identities() const {
    return limiter->Statistics(api).identities;
  }
  void ChangeLimits() {
    ++config.surfaces["api"].caller[0].tokens;
    Require(limiter->Reconfigure(config).ok(), "Reconfigure");
  }

  Config config;
  const Names names{2 * kMillion, 15};
  const std::unique_ptr<Limiter> limiter = Limiter::Create(config).value();
  const Surface api = limiter->surface("api").value();
};

const Limit kSlowToFill = {1000, 8760h};

void Reclaiming(benchmark::State& state) {
  const FullTable table({1, 1s});
  std::this_thread::sleep_for(3100ms);  // Until all may be forgotten.
  ReportPercentiles(state,
                    [&](std::size_t i) { return table.Admit(kMillion + i); });
  Require(table.identities() < kMillion * 3 / 2, "reclaiming");
}

void DuringReconfigure(benchmark::State& state) {
  FullTable table(kSlowToFill);
  const std::jthread reloader([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) table.ChangeLimits();
  });
  ReportPercentiles(
      state, [&](std::size_t i) { return table.Admit(i * 7919 % kMillion); });
}

void WholeTable(benchmark::State& state) {
  FullTable table(kSlowToFill);
  for (auto _ : state) {
    state.counters["Reconfigure ms"] =
        Nanoseconds([&] { table.ChangeLimits(); }) / 1e6;
    state.counters["MostDepleted ms"] =
        Nanoseconds([&] {
          Require(table.limiter->MostDepleted(table.api, 10)->size() == 10,
                  "MostDepleted");
        }) /
        1e6;
    state.counters["Statistics us"] =
        Nanoseconds([&] { Require(table.identities() > 0, "Statistics"); }) /
        1e3;
  }
}

template <typename... Arguments>
void Register(const std::string& work, const char* limiter,
              Arguments... arguments) {
  benchmark::RegisterBenchmark(("latency/" + work + kBy + limiter).c_str(),
                               arguments...)
      ->Iterations(1);
}

}  // namespace

void RegisterLatency() {
  for (const Entrant& entrant : Entrants()) {
    Register("growing", entrant.name, Growing, entrant);
  }
  for (const bool flooded : {false, true}) {
    for (const Entrant& entrant : Entrants()) {
      Register(flooded ? "client_under_flood" : "client_alone", entrant.name,
               Client, entrant, flooded);
    }
  }
  Register("empty_loop", "ration", NoLimiter);
  Register("reclaiming", "ration", Reclaiming);
  Register("during_reconfigure", "ration", DuringReconfigure);
  Register("whole_table", "ration", WholeTable);
}

}  // namespace ration::bench
