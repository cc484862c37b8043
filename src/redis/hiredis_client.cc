#include "redis/hiredis_client.h"

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "redis/connection.h"

namespace ration::redis {
namespace {

// Longer than a decision's timeout, since connecting takes several round trips.
constexpr std::chrono::seconds kConnectPatience(2);

bool IsError(const redisReply& reply, std::string_view code = "") {
  return reply.type == REDIS_REPLY_ERROR && TextOf(reply).starts_with(code);
}

// For a reply that is not the one expected.
absl::Status StatusOf(const redisReply& reply) {
  if (!IsError(reply)) {
    return absl::UnavailableError("Redis gave an unexpected reply");
  }
  // A server that wants a login accepts only short commands until it has one.
  if (IsError(reply, "NOAUTH") ||
      IsError(reply, "ERR Protocol error: unauthenticated")) {
    return absl::UnauthenticatedError(
        "Redis requires a password, and the URL has none");
  }
  constexpr std::size_t kLongestShown = 300;
  const std::string_view text = TextOf(reply).substr(0, kLongestShown);
  return {IsError(reply, "NOPERM") ? absl::StatusCode::kPermissionDenied
                                   : absl::StatusCode::kUnavailable,
          absl::StrCat("Redis answered: ",
                       absl::Utf8SafeCHexEscape({text.data(), text.size()}))};
}

// A connection that has logged in and loaded the script.
struct Session {
  Connection connection;
  std::string script_digest;
};

absl::StatusOr<Session> OpenSession(const Address& address,
                                    std::string_view script) {
  absl::StatusOr<Connection> connection =
      Connection::Open(address, kConnectPatience);
  if (!connection.ok()) return connection.status();

  // Each step waits for the last, and `judge` says what an error means.
  const Deadline deadline = SteadyClock::now() + kConnectPatience;
  absl::Status status;
  std::string last_reply;
  const auto ask = [&](std::initializer_list<std::string_view> command,
                       auto judge) {
    if (!status.ok()) return;
    connection->Queue(command);
    status.Update(connection->Exchange(
        deadline, [&](std::size_t, const redisReply& reply) {
          if (IsError(reply)) status = judge(reply);
          last_reply = TextOf(reply);
        }));
  };

  // A server can echo a command it does not know, so this reply is not shown.
  const auto judge_login = [](const redisReply& reply) {
    if (IsError(reply, "ERR max number of clients")) {
      return absl::UnavailableError("Redis has too many clients");
    }
    return absl::UnauthenticatedError(
        IsError(reply, "WRONGPASS")
            ? "Redis rejected the user name or password"
            : "Redis did not accept a login; it may have no password set");
  };
  if (!address.user.empty()) {
    ask({"AUTH", address.user, address.password}, judge_login);
  } else if (!address.password.empty()) {
    ask({"AUTH", address.password}, judge_login);
  }
  if (address.database != 0) {
    ask({"SELECT", std::to_string(address.database)},
        [](const redisReply& reply) {
          const absl::Status cause = StatusOf(reply);
          if (!IsError(reply, "ERR DB") && !IsError(reply, "ERR SELECT")) {
            return absl::Status(cause);
          }
          return absl::InvalidArgumentError(
              absl::StrCat("no such database: ", cause.message()));
        });
  }
  ask({"SCRIPT", "LOAD", script}, StatusOf);
  if (!status.ok()) return status;
  return Session{*std::move(connection), std::move(last_reply)};
}

// Opens a session on a thread of its own, since a lookup cannot be interrupted.
// A decision that runs out of time leaves the attempt to the next one.
class Attempt {
 public:
  static std::shared_ptr<Attempt> Start(const Address& address,
                                        std::string_view script) {
    auto attempt = std::make_shared<Attempt>();
    std::thread thread;
    const absl::Status started = StartThread(
        [=] { attempt->End(OpenSession(address, script)); }, thread);
    if (started.ok()) {
      thread.detach();
    } else {
      attempt->End(started);
    }
    return attempt;
  }

  // Nothing if it is still under way at `deadline`.
  std::optional<absl::StatusOr<Session>> Take(Deadline deadline) {
    std::unique_lock lock(mutex_);
    ended_.wait_until(lock, deadline, [&] { return result_.has_value(); });
    return std::exchange(result_, std::nullopt);
  }

  // OK unless it has ended in failure.
  absl::Status failure() {
    const std::lock_guard lock(mutex_);
    return result_ ? Unshared(result_->status()) : absl::OkStatus();
  }

 private:
  void End(absl::StatusOr<Session> result) {
    const std::lock_guard lock(mutex_);
    result_ = std::move(result);
    ended_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable ended_;
  std::optional<absl::StatusOr<Session>> result_;  // Guarded by `mutex_`.
};

class HiredisClient final : public ScriptClient {
 public:
  HiredisClient(Address address, std::string_view script)
      : address_(std::move(address)),
        attempt_(Attempt::Start(address_, script)) {}

  void Run(std::string_view script, std::span<ScriptCall> calls,
           Deadline deadline) override {
    pending_.clear();
    for (ScriptCall& call : calls) pending_.push_back(&call);
    absl::Status status = Connect(script, deadline);
    if (status.ok()) {
      status = Send("EVALSHA", session_->script_digest, deadline);
    }
    // These did not run, and EVAL also loads the script again.
    if (status.ok() && !pending_.empty()) {
      status = Send("EVAL", script, deadline);
    }
    if (!status.ok()) session_.reset();
    for (ScriptCall* call : pending_) {
      call->reply = status.ok() ? absl::UnavailableError("NOSCRIPT") : status;
    }
  }

 private:
  absl::Status Connect(std::string_view script, Deadline deadline) {
    // Found before anything is sent, a restart or idle timeout costs no call.
    if (session_ && !session_->connection.IsBroken()) return absl::OkStatus();
    session_.reset();
    // A failure from before this call says little about the present.
    absl::Status earlier = attempt_ ? attempt_->failure() : absl::OkStatus();
    for (bool fresh = false; !fresh;) {
      fresh = attempt_ == nullptr || !earlier.ok();
      if (fresh) attempt_ = Attempt::Start(address_, script);
      std::optional<absl::StatusOr<Session>> session = attempt_->Take(deadline);
      if (!session) {
        earlier.Update(
            absl::DeadlineExceededError("still connecting to Redis"));
        return earlier;
      }
      attempt_.reset();
      if (!session->ok()) return session->status();
      if (!(*session)->connection.IsBroken()) {
        session_ = **std::move(session);
        return absl::OkStatus();
      }
    }
    return absl::UnavailableError("Redis closed the connection");
  }

  // Leaves in `pending_` the calls that got NOSCRIPT or no reply.
  absl::Status Send(std::string_view command, std::string_view script,
                    Deadline deadline) {
    Connection& connection = session_->connection;
    for (const ScriptCall* call : pending_) {
      connection.Queue({command, script, "1", call->key, call->argument});
    }
    absl::Status demoted;
    absl::Status status = connection.Exchange(
        deadline, [&](std::size_t i, const redisReply& reply) {
          if (IsError(reply, "NOSCRIPT")) return;
          ScriptCall& call = *std::exchange(pending_[i], nullptr);
          if (reply.type == REDIS_REPLY_STRING) {
            call.reply.emplace(TextOf(reply));
            return;
          }
          call.reply = StatusOf(reply);
          // After a failover, a new lookup may find the new primary.
          if (IsError(reply, "READONLY")) demoted = call.reply.status();
        });
    std::erase(pending_, nullptr);
    status.Update(demoted);
    return status;
  }

  const Address address_;
  // At most one is set.
  std::shared_ptr<Attempt> attempt_;
  std::optional<Session> session_;
  std::vector<ScriptCall*> pending_;
};

}  // namespace

std::unique_ptr<ScriptClient> MakeHiredisClient(Address address,
                                                std::string_view script) {
  return std::make_unique<HiredisClient>(std::move(address), script);
}

}  // namespace ration::redis
