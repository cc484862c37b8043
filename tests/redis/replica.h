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
  return {status.message().begin(), status.message().end()};
}

struct Replica : Fixture {
  Replica(const RedisConfig& redis_config, SurfaceConfig surface,
          LimiterOptions options = {})
      : Fixture(
            redis::CreateLimiter(SharedConfig(std::move(surface), redis_config),
                                 std::move(options))
                .value()),
        config(redis_config) {}

  absl::Status Change(SurfaceConfig surface) const {
    return limiter->Reconfigure(SharedConfig(std::move(surface), config));
  }
  std::uint64_t outages() const { return Statistics().store_unavailable; }
  Outcomes clients() const { return Statistics().of(PartitionKind::kClient); }
  // Waits until Redis answers it.
  bool Reaches() const {
    return Eventually([&] { return limiter->Peek(Key("nobody")).ok(); });
  }

  RedisConfig config;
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
