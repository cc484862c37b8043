#include "redis/batch.h"

#include <optional>

namespace ration::redis {

void Batch::Clear() {
  calls_.clear();
  last_call_on_key_.clear();
}

std::size_t Batch::Add(const Step& step) {
  const auto [entry, is_new] = last_call_on_key_.try_emplace(step.key);
  std::size_t& call = entry->second;
  if (is_new || !CanShareRequest(requests_[call].first, step)) {
    call = calls_.size();
    calls_.push_back({.key = step.key,
                      .argument = {},
                      .reply = absl::Status(absl::StatusCode::kUnknown, "")});
    if (requests_.size() == call) requests_.emplace_back();
    requests_[call].first = step;
    requests_[call].argument.clear();
  }
  AppendStep(step, requests_[call].argument);
  return call;
}

absl::Status Batch::Send(ScriptClient& client, Deadline deadline) {
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    calls_[i].argument = requests_[i].argument;
  }
  std::string_view why_unanswered = "the Redis client gave no reply";
  try {
    client.Run(Script(), calls_, deadline);
  } catch (...) {
    // Its text could hold the URL.
    why_unanswered = "the Redis client threw an exception";
  }
  absl::Status failure;
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    absl::StatusOr<std::string>& reply = calls_[i].reply;
    if (reply.ok()) {
      requests_[i].unread = *reply;
      continue;
    }
    if (reply.status().message().empty()) {
      reply = absl::UnavailableError(std::string(why_unanswered));
    }
    failure.Update(reply.status());
  }
  return failure;
}

absl::StatusOr<Reading> Batch::TakeResult(std::size_t call, const Step& step) {
  if (!calls_[call].reply.ok()) return calls_[call].reply.status();
  if (const std::optional<Reading> reading =
          ConsumeReading(step, requests_[call].unread)) {
    return *reading;
  }
  return absl::DataLossError(std::string("the Redis key ")
                                 .append(step.key)
                                 .append(" does not hold Ration's buckets"));
}

}  // namespace ration::redis
