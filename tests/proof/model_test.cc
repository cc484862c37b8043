// Seeded sequences of calls through the public API, each judged by the model.

#include "proof/model/model.h"

#include <gtest/gtest.h>

#include <array>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "proof/effort.h"
#include "proof/model/random_session.h"

namespace ration::proof {
namespace {

using namespace std::chrono_literals;

// A thread that lives on between jobs, and so keeps its batches.
class Worker {
 public:
  void Run(const std::function<void()>& job) {
    std::unique_lock lock(mutex_);
    job_ = &job;
    changed_.notify_all();
    changed_.wait(lock, [&] { return job_ == nullptr; });
  }

 private:
  void Serve(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return job_ != nullptr; })) {
      (*std::exchange(job_, nullptr))();
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  const std::function<void()>* job_ = nullptr;
  std::jthread thread_{[this](const std::stop_token& stop) { Serve(stop); }};
};

// Notes the outcomes that a session reached.
void Tally(const Session& session, std::map<std::string, int>& reached) {
  for (const auto& [call, result] : session.calls) {
    if (result.overflowed) ++reached["overflow"];
    if (result.refunded > 0) ++reached["refund"];
    if (result.delay > 0ns) ++reached["waiting"];
    if (result.balance.tokens < 0) ++reached["debt"];
    if (!result.answer) continue;
    const Answer& answer = *result.answer;
    ++reached[std::string(ToString(answer.reason))];
    if (answer.limit_name == "anonymous_percent") ++reached["share"];
    if (answer.admitted && answer.reason != Reason::kNone) ++reached["shadow"];
    if (answer.admitted && !answer.quota) ++reached["exempt"];
  }
}

TEST(ModelTest, RandomSessionsMatchTheModel) {
  std::array<Worker, kSessionThreads - 1> workers;
  const RunAs run_as = [&](int thread, const std::function<void()>& work) {
    if (thread == 0) return work();
    workers.at(static_cast<std::size_t>(thread - 1)).Run(work);
  };
  std::map<std::string, int> reached;
  for (std::uint64_t seed = 0; seed < 400 * Effort(); ++seed) {
    Dice dice = Dice::Seeded(seed, 700);
    const Session session = RunRandomSession(dice, run_as);
    ASSERT_FALSE(session.fault) << "seed " << seed << "\n" << ToString(session);
    Tally(session, reached);
  }
  // Agreement means little unless the sessions get everywhere.
  for (const char* outcome :
       {"none", "caller_rate", "total_rate", "never", "caller_in_flight",
        "total_in_flight", "queue_full", "cancelled", "name_too_long", "share",
        "shadow", "exempt", "overflow", "refund", "waiting", "debt"}) {
    EXPECT_GE(reached[outcome], 20) << outcome;
  }
}

TEST(ModelTest, TheModelRejectsARetryTimeThatIsOffByANanosecond) {
  const Limit limit = {3, 10s, 1};
  const auto fault_with = [&](Duration retry_after) {
    const Quota quota = {limit, 0, 3'333'333'334ns, 3'333'333'334ns};
    const Call call = {Op::kTry, {PartitionKind::kClient, "a"}};
    Answer answer = {true, Reason::kNone, "", {}, 0, quota, {}, {}, {}};
    Model model({.caller = {limit}}, Model::Calls::kOneAtATime);
    EXPECT_EQ(model.Step(call, {.answer = answer}), std::nullopt);
    answer.admitted = false;
    answer.reason = Reason::kCallerRate;
    answer.limit_name = "caller[0]";
    answer.retry_after = retry_after;
    return model.Step(call, {.answer = answer});
  };
  EXPECT_EQ(fault_with(3'333'333'334ns), std::nullopt);
  EXPECT_EQ(fault_with(3'333'333'333ns), "retry_after should be 3333333334");
}

}  // namespace
}  // namespace ration::proof
