// The server that wrk.sh measures. It prints three loopback ports that serve
// the same handler behind the same authenticator: without the limiter, with it,
// and without it again, to show the noise. It ends when its input does.

#include <chrono>
#include <iostream>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "ration/httplib.h"

namespace {

using httplib::Request;
using httplib::Response;

// As cheap as one can be, so that it hides none of the limiter's cost.
std::optional<ration::Identity> Authenticate(const Request& request) {
  if (request.get_header_value("Authorization") != "Bearer secret") {
    return std::nullopt;
  }
  return ration::Identity{.client = "alice"};
}

httplib::Server::HandlerResponse AuthenticateOnly(const Request& request,
                                                  Response& response) {
  if (Authenticate(request)) return httplib::Server::HandlerResponse::Unhandled;
  response.status = 401;
  return httplib::Server::HandlerResponse::Handled;
}

}  // namespace

int main() {
  // Every kind of limit is on, and none is reached.
  const ration::Limit ample{1'000'000'000, std::chrono::seconds(1)};
  const auto limiter =
      ration::Limiter::Create(
          {{{"api",
             {.caller = {ample}, .total = {ample}, .max_in_flight = 1000}}}})
          .value();

  httplib::Server servers[3];
  servers[0].set_pre_routing_handler(AuthenticateOnly);
  servers[2].set_pre_routing_handler(AuthenticateOnly);
  const absl::Status installed = ration::InstallLimiter(
      servers[1], *limiter,
      {.authenticate = Authenticate, .routes = {{"/api/", "api"}}});
  if (!installed.ok()) {
    std::cerr << installed << '\n';
    return 1;
  }

  std::vector<std::jthread> threads;
  for (httplib::Server& server : servers) {
    server.Get("/api/hello", [](const Request&, Response& response) {
      response.set_content("hello\n", "text/plain");
    });
    server.set_keep_alive_max_count(1'000'000'000);
    server.set_tcp_nodelay(true);
    std::cout << server.bind_to_any_port("127.0.0.1") << ' ';
    threads.emplace_back([&server] { server.listen_after_bind(); });
    while (!server.is_running()) std::this_thread::yield();
  }
  std::cout << '\n' << std::flush;

  for (std::string line; std::getline(std::cin, line);) {
  }
  for (httplib::Server& server : servers) server.stop();
}
