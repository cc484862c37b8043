#ifndef RATION_BENCH_SOAK_REPORT_H_
#define RATION_BENCH_SOAK_REPORT_H_

#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_format.h"

namespace ration::soak {

// Prints a line for each promise, and remembers whether all were kept.
class Report {
 public:
  template <typename... Args>
  void Check(bool kept, const absl::FormatSpec<Args...>& format,
             const Args&... args) {
    absl::PrintF("%-7s%s\n", kept ? "ok" : "FAILED",
                 absl::StrFormat(format, args...));
    std::fflush(stdout);
    all_kept_ &= kept;
  }

  int exit_status() const { return all_kept_ ? EXIT_SUCCESS : EXIT_FAILURE; }

 private:
  bool all_kept_ = true;
};

}  // namespace ration::soak

#endif  // RATION_BENCH_SOAK_REPORT_H_
