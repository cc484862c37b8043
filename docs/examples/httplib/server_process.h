// An example server as a child process, for the demo and the tests. Use it from
// the thread that made it.

#ifndef RATION_EXAMPLES_HTTPLIB_SERVER_PROCESS_H_
#define RATION_EXAMPLES_HTTPLIB_SERVER_PROCESS_H_

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace example {

class ServerProcess {
 public:
  // Runs `command`, and blocks until it says that it listens, or ends.
  explicit ServerProcess(std::vector<std::string> command);
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;
  ~ServerProcess() { Stop(); }

  // 0 if it did not start.
  int port() const { return port_; }
  // What has been read of its standard output and standard error.
  const std::string& output() const { return output_; }

  void Signal(int number) const;

  // The next line that starts with `start`. Empty if the process ends, or is
  // silent for a minute.
  std::optional<std::string> AwaitLine(std::string_view start);

  // Sends SIGTERM and returns the exit status: -1 if it had to be killed, died
  // of a signal, or was stopped before.
  int Stop();

 private:
  std::optional<std::string> ReadLine();

  pid_t pid_ = -1;
  int pipe_ = -1;
  bool ended_ = false;
  int port_ = 0;
  std::string output_;
};

// The sum of the samples in Prometheus text whose line starts with `series`.
double SumOf(const std::string& metrics, std::string_view series);

}  // namespace example

#endif  // RATION_EXAMPLES_HTTPLIB_SERVER_PROCESS_H_
