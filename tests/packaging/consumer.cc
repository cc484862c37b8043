// A program outside the project: limits two threads, and checks the total.

#include <ration/config_file.h>
#include <ration/limiter.h>

#include <atomic>
#include <iostream>
#include <thread>

int main() {
  const absl::StatusOr<ration::Config> config = ration::ParseConfig(R"(
      [surfaces.api]
      caller = { tokens = 1, per = "1h", burst = 1000 })");
  const auto limiter = ration::Limiter::Create(config.value()).value();
  const ration::Surface api = limiter->surface("api").value();

  std::atomic<int> admitted = 0;
  const auto call = [&] {
    for (int i = 0; i < 10'000; ++i) {
      const char* client = i % 2 == 0 ? "alice" : "";
      const ration::Decision decision =
          limiter->TryAcquire(ration::KeyFor(api, client, ""));
      if (decision.admitted()) ++admitted;
    }
  };
  {
    const std::jthread other(call);
    call();
  }
  std::cout << admitted << " admitted\n";
  return admitted == 2000 ? 0 : 1;
}
