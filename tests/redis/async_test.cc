// TryAcquireAsync on a shared surface, and the limiter's end.

#include <future>
#include <optional>

#include "replica.h"

namespace ration::test {
namespace {

struct Async : ::testing::Test {
  RedisServer server;
};

TEST_F(Async, NeitherWaitsNorNeedsTheName) {
  const Replica replica(On(server), {.caller = {Slow(1)}, .max_in_flight = 5});
  server.Pause();
  std::promise<Decision> answer;
  auto name = std::make_unique<std::string>(100, 'a');
  replica.limiter->TryAcquireAsync(
      replica.Key(*name), 1,
      [&](Decision decision) { answer.set_value(std::move(decision)); });
  name.reset();
  server.Resume();
  const Decision decision = answer.get_future().get();
  EXPECT_TRUE(decision.holds_permit());
  EXPECT_EQ(replica.Peek(std::string(100, 'a')).tokens, 0);
  EXPECT_EQ(replica.outages(), 0u);
}

TEST_F(Async, ACallbackThatBlocksHoldsUpNoBlockingCall) {
  std::promise<std::uint64_t> refunded;
  const Replica replica(On(server), {.caller = {Slow(1)}});
  replica.limiter->TryAcquireAsync(
      replica.Key("alice"), 1, [&](Decision decision) {
        refunded.set_value(
            replica.limiter->Refund(replica.Key("alice"), decision, 1).value());
      });
  EXPECT_EQ(refunded.get_future().get(), 1u);
}

TEST_F(Async, TheDestructorOutwaitsEveryCallback) {
  for (const bool paused : {false, true}) {
    Replica replica(On(server, 100ms),
                    {.caller = {Slow(500)}, .max_in_flight = 500});
    if (paused) server.Pause();
    std::vector<Decision> decisions;
    for (int i = 0; i < 200; ++i) {
      replica.limiter->TryAcquireAsync(
          replica.Key(std::to_string(i)), 1,
          [&](Decision decision) { decisions.push_back(std::move(decision)); });
    }
    replica.limiter.reset();
    ASSERT_EQ(decisions.size(), 200u);
    EXPECT_TRUE(decisions.back().holds_permit());
  }
}

TEST_F(Async, ACallbackMayDestroyTheLimiter) {
  Replica replica(On(server), WithTotal(100, 10));
  ASSERT_TRUE(replica.Reaches());
  std::promise<int> answered_before_the_end;
  int answered = 0;
  server.Pause();
  for (int i = 0; i < 50; ++i) {
    replica.limiter->TryAcquireAsync(replica.Key("alice"), 1, [&](Decision) {
      if (++answered > 1) return;
      replica.limiter.reset();
      answered_before_the_end.set_value(answered);
    });
  }
  server.Resume();
  EXPECT_EQ(answered_before_the_end.get_future().get(), 50);
  EXPECT_EQ(Replica(On(server), WithTotal(100, 10)).Peek("alice").tokens, 90);
}

TEST_F(Async, ACallbackMayOwnTheLimiter) {
  for (int i = 0; i < 30; ++i) {
    std::promise<void> destroyed;
    Replica replica(On(server), {.caller = {Slow(100)}});
    Limiter& limiter = *replica.limiter;
    const auto destroy = [&](Limiter* owned) {
      delete owned;
      destroyed.set_value();
    };
    limiter.TryAcquireAsync(
        replica.Key("alice"), 1,
        [owner = std::shared_ptr<Limiter>(replica.limiter.release(), destroy)](
            Decision decision) { EXPECT_TRUE(decision.admitted()); });
    destroyed.get_future().wait();
  }
}

TEST_F(Async, LimitersCanShareAStore) {
  const LimiterOptions options = {.shared_store =
                                      redis::CreateStore(On(server)).value()};
  const Replica lasting(On(server), {.caller = {Slow(3)}}, options);
  EXPECT_EQ(
      Replica(On(server), {.caller = {Slow(3)}}, options).Admitted("a", 2), 2);
  EXPECT_EQ(lasting.Admitted("a", 2), 1);
}

}  // namespace
}  // namespace ration::test
