// example_http_demo SERVER CONFIG KEYS
//
// Starts example_http_server on loopback with the sample configuration and
// keys. For two seconds, three clients call it while strangers flood it with
// ever-changing credentials. Then it prints who got in, and what that cost.

#include <httplib.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "httplib/server_process.h"

namespace {

using namespace std::chrono_literals;

constexpr auto kDuration = 2s;
constexpr int kMaxRequestsPerThread = 100'000;
constexpr int kFloodThreads = 4;
constexpr int kNoAnswer = 0;

struct Caller {
  std::string label;
  std::string secret;  // Empty for a stranger.
  std::chrono::milliseconds pause;
  std::map<int, int> statuses{};
};

httplib::Headers MakeUpHeaders(const std::string& nonce) {
  return {{"Authorization", "Bearer guess-" + nonce},
          {"User-Agent", "agent-" + nonce},
          {"Origin", "https://" + nonce + ".example"},
          {"X-Forwarded-For", "client-" + nonce}};
}

void Drive(int port, Caller& caller, std::size_t number) {
  httplib::Client client("127.0.0.1", port);
  client.set_keep_alive(true);
  client.set_connection_timeout(kDuration);
  client.set_read_timeout(kDuration);
  const auto end = std::chrono::steady_clock::now() + kDuration;
  for (int i = 0;
       i < kMaxRequestsPerThread && std::chrono::steady_clock::now() < end;
       ++i) {
    const std::string nonce = std::to_string(number) + "-" + std::to_string(i);
    const httplib::Result result = client.Get(
        "/api/" + nonce,
        caller.secret.empty()
            ? MakeUpHeaders(nonce)
            : httplib::Headers{{"Authorization", "Bearer " + caller.secret}});
    ++caller.statuses[result ? result->status : kNoAnswer];
    std::this_thread::sleep_for(caller.pause);
  }
}

// Returns how many requests got none of the three expected answers.
int PrintTable(const std::vector<Caller>& callers) {
  std::map<std::string, std::map<int, int>> rows;
  for (const Caller& caller : callers) {
    for (const auto& [status, count] : caller.statuses) {
      rows[caller.label][status] += count;
    }
  }
  std::printf("%-44s %7s %11s %12s %12s\n", "Caller", "Sent", "Served 200",
              "Bad key 401", "Refused 429");
  int unexpected = 0;
  for (auto& [label, statuses] : rows) {
    int sent = 0;
    for (const auto& [status, count] : statuses) sent += count;
    std::printf("%-44s %7d %11d %12d %12d\n", label.c_str(), sent,
                statuses[200], statuses[401], statuses[429]);
    unexpected += sent - statuses[200] - statuses[401] - statuses[429];
  }
  return unexpected;
}

bool PrintMemory(int port) {
  const httplib::Result metrics =
      httplib::Client("127.0.0.1", port).Get("/metrics");
  if (!metrics) return false;
  std::printf(
      "\nFrom /metrics: %.0f requests, %.0f identities held, in %.0f "
      "bytes.\n",
      example::SumOf(metrics->body, "ration_requests_total{"),
      example::SumOf(metrics->body, "ration_identities{"),
      example::SumOf(metrics->body, "ration_memory_bytes{"));
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fputs("Usage: example_http_demo SERVER CONFIG KEYS\n", stderr);
    return 2;
  }
  std::signal(SIGPIPE, SIG_IGN);
  example::ServerProcess server(
      {argv[1], "--config", argv[2], "--keys", argv[3], "--port", "0"});
  if (server.port() == 0) {
    std::fprintf(stderr, "%s did not start.\n%s", argv[1],
                 server.output().c_str());
    return 1;
  }
  std::printf("Calling http://127.0.0.1:%d/api/ for 2 s under %s\n\n",
              server.port(), argv[2]);

  std::vector<Caller> callers = {
      {"alice, within her limit", "alice-example-secret", 125ms},
      {"bob, far over the same limit", "bob-example-secret", 1ms},
      {"batch-importer, with a higher limit", "batch-importer-example-secret",
       1ms}};
  callers.insert(callers.end(), kFloodThreads,
                 {"strangers, a new key and path every time", "", 0ms});
  std::vector<std::thread> threads;
  for (std::size_t i = 0; i < callers.size(); ++i) {
    threads.emplace_back(Drive, server.port(), std::ref(callers[i]), i);
  }
  for (std::thread& thread : threads) thread.join();

  const int unexpected = PrintTable(callers);
  if (unexpected > 0) {
    std::fprintf(stderr, "%d requests got another answer, or none.\n",
                 unexpected);
  }
  const bool measured = PrintMemory(server.port());
  if (server.Stop() != 0) {
    std::fprintf(stderr, "The server failed.\n%s", server.output().c_str());
    return 1;
  }
  return measured && unexpected == 0 ? 0 : 1;
}
