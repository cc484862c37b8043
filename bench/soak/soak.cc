// Runs the limiter long and hard on the real clock, and fails if it breaks a
// promise. See docs/testing.md.

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/time/time.h"
#include "memory_checks.h"
#include "report.h"
#include "storm.h"

ABSL_FLAG(absl::Duration, length, absl::Minutes(10),
          "How long the threads run: from 15s to 24h.");
ABSL_FLAG(std::uint16_t, threads, 64, "How many run at once.");
ABSL_FLAG(std::uint32_t, identities_per_second, 166'667,
          "New identities: a hundred million in ten minutes.");

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage("checks Ration's promises under a long load");
  const bool only_flags = absl::ParseCommandLine(argc, argv).size() == 1;
  const absl::Duration length = absl::GetFlag(FLAGS_length);
  // The table needs a few seconds to reach the size that it then keeps.
  if (!only_flags || length < absl::Seconds(15) || length > absl::Hours(24) ||
      absl::GetFlag(FLAGS_threads) == 0) {
    std::fputs(
        "Give only flags: a --length from 15s to 24h, and at least one "
        "of --threads.\n",
        stderr);
    return EXIT_FAILURE;
  }

  ration::soak::Report report;
  // First, so that it cannot grow unseen into memory that was freed earlier.
  RunStorm({absl::ToChronoNanoseconds(length), absl::GetFlag(FLAGS_threads),
            absl::GetFlag(FLAGS_identities_per_second)},
           report);
  CheckFailingAllocation(report);
  CheckGrowth(1'000'000, report);
  return report.exit_status();
}
