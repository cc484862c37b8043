#include "redis/connection.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <new>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace ration::redis {
namespace {

bool IsWorthRetrying(int error) { return error == EAGAIN || error == EINTR; }

absl::Status Lost(int error) {
  return absl::UnavailableError(
      absl::StrCat("the connection to Redis was lost: ",
                   std::generic_category().message(error)));
}

}  // namespace

absl::StatusOr<Connection> Connection::Open(const Address& address,
                                            std::chrono::seconds patience) {
  const timeval timeout = {.tv_sec = patience.count(), .tv_usec = 0};
  const bool tcp = address.socket_path.empty();
  Connection connection;
  connection.context_.reset(
      tcp ? redisConnectWithTimeout(address.host.c_str(), address.port, timeout)
          : redisConnectUnixWithTimeout(address.socket_path.c_str(), timeout));
  redisContext* context = connection.context_.get();
  if (context == nullptr || context->err != 0) {
    return absl::UnavailableError(
        absl::StrCat("cannot connect to Redis: ",
                     context == nullptr ? "out of memory" : context->errstr));
  }
  fcntl(context->fd, F_SETFD, FD_CLOEXEC);
  // So that a firewall does not silently forget an idle connection.
  if (tcp) redisEnableKeepAlive(context);
  return connection;
}

void Connection::Queue(std::initializer_list<std::string_view> words) {
  std::array<const char*, 5> starts{};
  std::array<std::size_t, 5> sizes{};
  std::size_t count = 0;
  for (const std::string_view word : words) {
    starts.at(count) = word.data();
    sizes.at(count++) = word.size();
  }
  char* command = nullptr;
  const auto size = redisFormatCommandArgv(&command, static_cast<int>(count),
                                           starts.data(), sizes.data());
  if (size < 0) throw std::bad_alloc();
  const absl::Cleanup free_command = [&] { redisFreeCommand(command); };
  output_.append(command, static_cast<std::size_t>(size));
  ++queued_;
}

absl::Status Connection::Exchange(
    Deadline deadline,
    absl::FunctionRef<void(std::size_t, const redisReply&)> on_reply) {
  std::string_view unsent = output_;
  for (std::size_t answered = 0; answered < queued_;) {
    void* reply = nullptr;
    if (redisReaderGetReply(context_->reader, &reply) != REDIS_OK) {
      return absl::UnavailableError("the server does not speak like Redis");
    }
    if (reply != nullptr) {
      const absl::Cleanup free_reply = [&] { freeReplyObject(reply); };
      on_reply(answered++, *static_cast<const redisReply*>(reply));
    } else if (absl::Status status = Transfer(unsent, deadline); !status.ok()) {
      return status;
    }
  }
  output_.clear();
  queued_ = 0;
  return absl::OkStatus();
}

absl::Status Connection::Transfer(std::string_view& unsent, Deadline deadline) {
  const int socket = context_->fd;
  if (!unsent.empty()) {
    const ssize_t sent =
        send(socket, unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && !IsWorthRetrying(errno)) return Lost(errno);
    if (sent > 0) unsent.remove_prefix(static_cast<std::size_t>(sent));
  }

  // A reply that is there counts, even if this thread comes to it late.
  const std::chrono::nanoseconds left =
      std::max(deadline - SteadyClock::now(), SteadyClock::duration::zero());
  const timespec wait = {.tv_sec = left.count() / std::nano::den,
                         .tv_nsec = left.count() % std::nano::den};
  pollfd events = {.fd = socket, .events = POLLIN, .revents = 0};
  if (!unsent.empty()) events.events |= POLLOUT;
  const int ready = ppoll(&events, 1, &wait, nullptr);
  if (ready == 0) {
    return absl::DeadlineExceededError("Redis did not answer in time");
  }
  if (ready < 0) return errno == EINTR ? absl::OkStatus() : Lost(errno);

  std::array<char, 16384> input;
  const ssize_t size = recv(socket, input.data(), input.size(), MSG_DONTWAIT);
  if (size == 0) return Lost(ECONNRESET);
  if (size < 0) return IsWorthRetrying(errno) ? absl::OkStatus() : Lost(errno);
  // A failure shows at the next redisReaderGetReply.
  redisReaderFeed(context_->reader, input.data(),
                  static_cast<std::size_t>(size));
  return absl::OkStatus();
}

bool Connection::IsBroken() const {
  pollfd events = {.fd = context_->fd, .events = POLLIN, .revents = 0};
  return poll(&events, 1, 0) > 0;
}

}  // namespace ration::redis
