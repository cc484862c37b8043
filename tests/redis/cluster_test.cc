#include <set>

#include "replica.h"

namespace ration::test {
namespace {

TEST(Cluster, EveryCallKeepsToOneSlotAndIdentitiesSpread) {
  const RedisServer server(RedisServer::kAlsoTcp, {"--cluster-enabled", "yes"});
  ASSERT_TRUE(server.Ask({"CLUSTER", "ADDSLOTSRANGE", "0", "16383"}).ok);
  ASSERT_TRUE(Eventually([&] { return redis::Ping(On(server)).ok(); }));
  ASSERT_THAT(server.Ask({"EVAL", "return 1", "2", "a", "b"}).text,
              HasSubstr("CROSSSLOT"));

  std::vector<std::string> names = {"{}",          "}{",           "<total>",
                                    "<anonymous>", "<profile:{}>", "%7B%7D"};
  for (int byte = 0; byte < 256; ++byte) {
    names.push_back("{tag}" + std::string(1, static_cast<char>(byte)));
  }
  const std::string surface = "{api}\r\n";
  SurfaceConfig limits = {.caller = {Slow(2), Slow(1)}, .total = {Slow(5000)}};
  limits.shared = true;
  const auto limiter = redis::CreateLimiter({.surfaces = {{surface, limits}},
                                             .redis = On(server)})
                           .value();
  const Surface api = limiter->surface(surface).value();
  OnThreads(2, [&](int profiles) {
    for (const std::string& name : names) {
      const auto key = profiles ? KeyFor(api, "", name) : KeyFor(api, name, "");
      EXPECT_TRUE(limiter->TryAcquire(key).admitted()) << key;
      EXPECT_FALSE(limiter->TryAcquire(key).admitted()) << key;
    }
  });
  EXPECT_TRUE(limiter->TryAcquire(KeyFor(api, "", "")).admitted());
  EXPECT_EQ(limiter->Statistics(api).store_unavailable, 0u);

  PlainClient client(server.socket_path());
  const std::vector<std::string> keys = client.Ask({"KEYS", "*|*"}).items;
  EXPECT_EQ(keys.size(), 2 * names.size() + 2);
  std::set<std::string> slots;
  for (const std::string& key : keys) {
    slots.insert(client.Ask({"CLUSTER", "KEYSLOT", key}).text);
  }
  EXPECT_GT(slots.size(), keys.size() * 9 / 10);
}

}  // namespace
}  // namespace ration::test
