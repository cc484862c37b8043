#include <ration/limiter.h>

#include <chrono>
#include <iostream>

int main() {
  using namespace std::chrono_literals;
  ration::Config config;
  config.surfaces["api"].caller = {{.tokens = 2, .per = 1min}};
  const auto limiter = ration::Limiter::Create(config).value();
  const ration::Surface api = limiter->surface("api").value();

  // Pass only names that authentication established. Empty means none.
  for (const char* client : {"alice", "alice", "alice", "bob", ""}) {
    const ration::PartitionKey key =
        ration::KeyFor(api, client, /*profile=*/"");
    const ration::Decision decision = limiter->TryAcquire(key);
    std::cout << key << (decision.admitted() ? " admitted\n" : " refused\n");
  }
}
