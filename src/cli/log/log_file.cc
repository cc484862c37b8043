#include "cli/log/log_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "absl/status/status.h"
#include "cli/words.h"

namespace ration::cli {
namespace {

constexpr char kEraseLine[] = "\r\x1b[K";
constexpr std::size_t kBarWidth = 40;

}  // namespace

LogFile::LogFile(const std::string& path, bool show_progress)
    : fd_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY)),
      open_error_(fd_ < 0 ? errno : 0),
      show_progress_(show_progress) {
  struct stat file = {};
  if (fstat(fd_, &file) == 0 && S_ISREG(file.st_mode)) {
    size_ = static_cast<std::uint64_t>(file.st_size);
  }
#ifdef F_SETPIPE_SZ
  // Lets a pipe's writer get a batch ahead. It is fine if this fails.
  if (S_ISFIFO(file.st_mode)) fcntl(fd_, F_SETPIPE_SZ, 1 << 20);
#endif
}

LogFile::~LogFile() {
  if (show_progress_) std::fputs(kEraseLine, stderr);
  if (fd_ >= 0) close(fd_);
}

absl::StatusOr<std::size_t> LogFile::Read(std::span<char> buffer) {
  if (fd_ < 0) return absl::ErrnoToStatus(open_error_, "cannot open");
  const ssize_t got = read(fd_, buffer.data(), buffer.size());
  if (got < 0) return absl::ErrnoToStatus(errno, "cannot read");
  done_ += static_cast<std::uint64_t>(got);
  if (show_progress_) DrawProgress();
  return static_cast<std::size_t>(got);
}

bool LogFile::IsReady() const {
  pollfd input = {.fd = fd_, .events = POLLIN, .revents = 0};
  return poll(&input, 1, 0) > 0;
}

void LogFile::DrawProgress() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + std::chrono::milliseconds(100);
  std::string text = kEraseLine;
  if (size_ > 0) {
    // A live log grows while it is read.
    const std::uint64_t percent = std::min(done_, size_) * 100 / size_;
    std::string bar(percent * kBarWidth / 100, '#');
    bar.resize(kBarWidth, ' ');
    text += "[" + bar + "] " + std::to_string(percent) + "%  ";
  }
  text += Bytes(done_) + " read";
  std::fputs(text.c_str(), stderr);
}

}  // namespace ration::cli
