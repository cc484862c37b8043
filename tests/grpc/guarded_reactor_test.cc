// Races a decision against a cancellation, with threads of the test's own in
// place of gRPC's, so that ThreadSanitizer can follow them.

#include <gtest/gtest.h>

#include <future>
#include <memory>
#include <string>
#include <thread>

#include "ration/grpc.h"
#include "support/fixture.h"
#include "support/slow_store.h"

namespace ration::test {
namespace {

// What GuardedReactor uses of a gRPC reactor.
struct BareReactor {
  virtual ~BareReactor() = default;
  virtual void OnCancel() = 0;
  virtual void OnDone() = 0;
  void Finish(const grpc::Status& status) {
    finished.set_value(status.error_code());
  }

  std::promise<grpc::StatusCode> finished;
};

class Recorder final : public GuardedReactor<BareReactor> {
 public:
  explicit Recorder(std::string& events) : events_(events) {}

 private:
  void OnAdmitted() override { events_ += "admitted "; }
  void OnCancelled() override {
    events_ += "cancelled";
    Finish(grpc::Status::CANCELLED);
  }

  std::string& events_;
};

TEST(GuardedReactor, FinishesOnceHoweverADecisionAndACancellationRace) {
  const auto store = std::make_shared<SlowStore>();
  const Fixture test(SharedOn(store));
  const GrpcGuard guard(*test.limiter, test.api,
                        [](const auto&) { return Identity{.client = "a"}; });
  enum { kCancelFirst, kDecideFirst, kRace, kOrders };
  for (int i = 0; i < 300; ++i) {
    const int order = i % kOrders;
    std::string events;
    grpc::CallbackServerContext context;
    BareReactor* reactor =
        guard.Start(context, std::make_unique<Recorder>(events));
    std::future<grpc::StatusCode> finished = reactor->finished.get_future();

    if (order == kCancelFirst) reactor->OnCancel();
    std::jthread decider([&] { store->AwaitRequest()({}); });
    if (order == kDecideFirst) decider.join();
    if (order != kCancelFirst) reactor->OnCancel();
    EXPECT_EQ(finished.get(), grpc::StatusCode::CANCELLED);
    reactor->OnDone();
    if (decider.joinable()) decider.join();

    if (order != kRace || !events.empty()) {
      EXPECT_EQ(events, order == kCancelFirst ? "" : "admitted cancelled");
    }
    EXPECT_EQ(test.Statistics().in_flight, 0u);
  }
}

}  // namespace
}  // namespace ration::test
