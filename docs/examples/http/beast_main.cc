// example_beast_server CONFIG KEYS PORT
//
// Serves every path on 127.0.0.1 under the surface `api`, until interrupted.

#include <csignal>
#include <cstdint>
#include <iostream>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "http/beast_server.h"
#include "http/keys.h"
#include "ration/config_file.h"
#include "ration/limiter.h"

namespace {

absl::Status Run(const char* config_path, const char* keys_path,
                 std::uint16_t port) {
  const auto config = ration::LoadConfig(config_path);
  if (!config.ok()) return config.status();
  const auto keys = example::Keys::Load(keys_path);
  if (!keys.ok()) return keys.status();
  const auto limiter = ration::Limiter::Create(*config);
  if (!limiter.ok()) return limiter.status();
  const auto api = (*limiter)->surface("api");
  if (!api.ok()) return api.status();

  // Blocked before the threads start, so that only sigwait sees them.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  const auto server = example::BeastServer::Start(
      {.limiter = **limiter, .surface = *api, .keys = *keys, .port = port});
  if (!server.ok()) return server.status();
  std::cout << "Listening on http://127.0.0.1:" << (*server)->port() << '\n'
            << std::flush;
  int received = 0;
  sigwait(&signals, &received);
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  std::uint32_t port = 0;
  if (argc != 4 || !absl::SimpleAtoi(argv[3], &port) || port > 65535) {
    std::cerr << "Usage: example_beast_server CONFIG KEYS PORT\n";
    return 2;
  }
  const absl::Status status =
      Run(argv[1], argv[2], static_cast<std::uint16_t>(port));
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
