// A limiter with one shared surface, "api", as one process of many would have.

#ifndef RATION_TESTS_REDIS_REPLICA_H_
#define RATION_TESTS_REDIS_REPLICA_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "ration/redis.h"
#include "redis_server.h"
#include "support/fixture.h"
#include "support/test_limiter.h"

namespace ration::test {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

// With a timeout that a busy machine does not reach.
inline RedisConfig On(const RedisServer& server,
                      std::chrono::nanoseconds timeout = 30s,
                      WhenUnavailable policy = WhenUnavailable::kLocal) {
  return {.url = server.url(), .timeout = timeout, .when_unavailable = policy};
}

inline Config SharedConfig(SurfaceConfig api, RedisConfig redis) {
  api.shared = true;
  return {.surfaces = {{"api", std::move(api)}}, .redis = std::move(redis)};
}

inline std::string MessageOf(const absl::Status& status) {
  return std::string(status.message());
}

// An empty name is the anonymous caller.
struct Replica {
  Replica(RedisConfig redis_config, SurfaceConfig surface,
          LimiterOptions options = {})
      : config(std::move(redis_config)),
        limiter(redis::CreateLimiter(SharedConfig(std::move(surface), config),
                                     std::move(options))
                    .value()) {}

  PartitionKey Key(std::string_view client) const {
    return KeyFor(api, client, {});
  }
  Decision Try(std::string_view client, std::uint64_t cost = 1) const {
    return limiter->TryAcquire(Key(client), cost);
  }
  int Admitted(std::string_view client, int calls) const {
    int admitted = 0;
    while (calls-- > 0) admitted += Try(client).admitted() ? 1 : 0;
    return admitted;
  }
  Balance Peek(std::string_view client) const {
    return limiter->Peek(Key(client)).value();
  }
  absl::Status Change(SurfaceConfig surface) const {
    return limiter->Reconfigure(SharedConfig(std::move(surface), config));
  }
  std::uint64_t outages() const {
    return limiter->Statistics(api).store_unavailable;
  }
  Outcomes clients() const {
    return limiter->Statistics(api).of(PartitionKind::kClient);
  }
  // Waits until Redis answers it.
  bool Reaches() const {
    return Eventually([&] { return limiter->Peek(Key("nobody")).ok(); });
  }

  RedisConfig config;
  std::unique_ptr<Limiter> limiter;
  Surface api = limiter->surface("api").value();
};

// Limits that gain nothing while a test runs.
inline Limit Slow(std::int64_t burst) { return Bucket(burst, 1, 1h); }

inline SurfaceConfig WithTotal(std::int64_t caller, std::int64_t total) {
  return {.caller = {Slow(caller)}, .total = {Slow(total)}};
}

// A user's client, which hands each call to `answer`.
template <typename Answer>
LimiterOptions WithClient(const RedisConfig& config, Answer answer) {
  struct Client final : redis::ScriptClient {
    explicit Client(Answer given) : answer(std::move(given)) {}
    void Run(std::string_view script, std::span<redis::ScriptCall> calls,
             std::chrono::steady_clock::time_point) override {
      for (redis::ScriptCall& call : calls) call.reply = answer(script, call);
    }
    Answer answer;
  };
  return {.shared_store = redis::CreateStore(config, std::make_unique<Client>(
                                                         std::move(answer)))
                              .value()};
}

inline absl::StatusOr<std::string> Eval(const RedisServer& server,
                                        std::string_view script,
                                        const redis::ScriptCall& call) {
  const PlainClient::Reply reply =
      server.Ask({"EVAL", script, "1", call.key, call.argument});
  if (!reply.ok) return absl::UnavailableError(reply.text);
  return reply.text;
}

}  // namespace ration::test

#endif  // RATION_TESTS_REDIS_REPLICA_H_
