#include "report.h"

#include <algorithm>
#include <ostream>
#include <set>

#include "absl/strings/str_format.h"
#include "suites.h"

namespace ration::bench {

bool Report::ReportContext(const Context& context) {
  PrintBasicContext(&GetErrorStream(), context);
  GetOutputStream() << absl::StrFormat(
      "\n%-36s %7s %-15s %9s %9s %7s %9s %7s\n", "work", "threads", "unit",
      "ration", "folly", "ratio", "mutex", "ratio");
  return true;
}

void Report::ReportRuns(const std::vector<Run>& runs) {
  std::set<Figure> own;
  for (const Run& run : runs) {
    if (run.run_type != Run::RT_Iteration) continue;
    const std::string& name = run.run_name.function_name;
    const std::size_t by = name.find(kBy);
    for (const auto& [unit, counter] : run.counters) {
      const Figure figure = {name.substr(0, by), run.threads, unit,
                             name.substr(by + std::size(kBy) - 1)};
      samples_[figure].push_back(counter.value);
      if (figure.limiter == "ration") own.insert(figure);
    }
  }
  for (const Figure& figure : own) PrintRow(figure, runs[0].report_label);
}

std::optional<double> Report::Median(const Figure& figure) const {
  const auto found = samples_.find(figure);
  if (found == samples_.end()) return std::nullopt;
  std::vector<double> samples = found->second;
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

void Report::PrintRow(const Figure& own, const std::string& yardstick) {
  const double ours = *Median(own);
  std::string row = absl::StrFormat("%-36s %7d %-15s %9.1f", own.work,
                                    own.threads, own.unit, ours);
  for (const char* peer : {"folly", "mutex"}) {
    const std::optional<double> theirs =
        Median({yardstick.empty() ? own.work : yardstick, own.threads, own.unit,
                peer});
    row += theirs ? absl::StrFormat(" %9.1f %6.1fx", *theirs, *theirs / ours)
                  : absl::StrFormat(" %9s %7s", "-", "-");
  }
  GetOutputStream() << row << '\n' << std::flush;
}

}  // namespace ration::bench
