#include "httplib/server_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <sstream>
#include <utility>

namespace example {

ServerProcess::ServerProcess(std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return;
  pid_ = fork();
  if (pid_ == 0) {
    // The server must not outlive a parent that crashes.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
    execv(arguments[0], arguments.data());
    _exit(127);
  }
  close(ends[1]);
  pipe_ = ends[0];
  if (const auto line = AwaitLine("Listening on ")) {
    port_ = std::stoi(line->substr(line->rfind(':') + 1));
  }
}

void ServerProcess::Signal(int number) const {
  if (pid_ > 0) kill(pid_, number);
}

std::optional<std::string> ServerProcess::AwaitLine(std::string_view start) {
  std::optional<std::string> line = ReadLine();
  while (line && !line->starts_with(start)) line = ReadLine();
  return line;
}

std::optional<std::string> ServerProcess::ReadLine() {
  std::string line;
  pollfd readable{pipe_, POLLIN, 0};
  while (poll(&readable, 1, /*milliseconds=*/60'000) == 1) {
    char c = 0;
    ended_ = read(pipe_, &c, 1) != 1;
    if (ended_) break;
    output_ += c;
    if (c == '\n') return line;
    line += c;
  }
  return std::nullopt;
}

int ServerProcess::Stop() {
  if (pid_ <= 0) return -1;
  Signal(SIGTERM);
  while (ReadLine()) {
  }
  if (!ended_) Signal(SIGKILL);
  int status = 0;
  waitpid(std::exchange(pid_, -1), &status, 0);
  close(pipe_);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

double SumOf(const std::string& metrics, std::string_view series) {
  double sum = 0;
  std::istringstream lines(metrics);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(series))
      sum += std::stod(line.substr(line.rfind(' ')));
  }
  return sum;
}

}  // namespace example
