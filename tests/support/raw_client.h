// A loopback HTTP client that sends exactly the bytes it is given.

#ifndef RATION_TESTS_SUPPORT_RAW_CLIENT_H_
#define RATION_TESTS_SUPPORT_RAW_CLIENT_H_

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace ration::test {

// A request's line and headers. Each line of `more` ends in CRLF.
inline std::string Head(const std::string& method_and_target,
                        const std::string& secret,
                        const std::string& more = "") {
  return method_and_target + " HTTP/1.1\r\nHost: test\r\n" +
         (secret.empty() ? "" : "Authorization: Bearer " + secret + "\r\n") +
         more + "\r\n";
}

inline std::string ContentLength(std::size_t bytes) {
  return "Content-Length: " + std::to_string(bytes) + "\r\n";
}

// A body made of requests, well past a server's read buffer. A server that
// parses it answers more than once.
inline std::string BodyOfRequests(const std::string& request) {
  std::string body;
  while (body.size() < 20'000) body += request;
  return body;
}

inline int CountResponses(std::string_view text) {
  int count = 0;
  for (std::size_t at = text.find("HTTP/1.1 "); at != std::string_view::npos;
       at = text.find("HTTP/1.1 ", at + 1)) {
    ++count;
  }
  return count;
}

inline int StatusOf(const std::string& response) {
  return response.starts_with("HTTP/1.") ? std::stoi(response.substr(9)) : 0;
}

class RawClient {
 public:
  explicit RawClient(int port) {
    const timeval patience{.tv_sec = 20, .tv_usec = 0};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    // Small, so that a large response blocks its writer until it is read.
    const int buffer = 1 << 16;
    setsockopt(socket_, SOL_SOCKET, SO_RCVBUF, &buffer, sizeof buffer);
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(static_cast<std::uint16_t>(port));
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    EXPECT_EQ(
        connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address),
        0);
  }
  RawClient(const RawClient&) = delete;
  RawClient& operator=(const RawClient&) = delete;
  ~RawClient() { close(socket_); }

  // Whether the server took all of it.
  bool Send(std::string_view bytes) const {
    return send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) ==
           static_cast<ssize_t>(bytes.size());
  }

  // Up to and including `end`, or all that comes before the server closes.
  std::string ReadThrough(std::string_view end) {
    while (unread_.find(end) == std::string::npos && Fill()) {
    }
    const std::size_t at = unread_.find(end);
    return Take(at == std::string::npos ? at : at + end.size());
  }

  std::string ReadHead() { return ReadThrough("\r\n\r\n"); }

  std::string ReadUntilClosed() {
    while (Fill()) {
    }
    return Take(std::string::npos);
  }

  // The head of the response to `request`.
  std::string Ask(std::string_view request) {
    Send(request);
    return ReadHead();
  }

 private:
  bool Fill() {
    char block[1 << 16];
    const ssize_t size = recv(socket_, block, sizeof block, 0);
    EXPECT_FALSE(size < 0 && errno == EAGAIN) << "the server is silent";
    if (size > 0) unread_.append(block, static_cast<std::size_t>(size));
    return size > 0;
  }

  std::string Take(std::size_t size) {
    std::string taken = unread_.substr(0, size);
    unread_.erase(0, size);
    return taken;
  }

  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string unread_;
};

}  // namespace ration::test

#endif  // RATION_TESTS_SUPPORT_RAW_CLIENT_H_
