#ifndef RATION_BENCH_CORE_REPORT_H_
#define RATION_BENCH_CORE_REPORT_H_

#include <benchmark/benchmark.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace ration::bench {

// Prints a row for each of Ration's figures beside its peers', which must have
// run before it. Every figure is the median of its repetitions.
class Report final : public benchmark::BenchmarkReporter {
 public:
  struct Figure {
    std::string work;
    std::int64_t threads;
    std::string unit;
    std::string limiter;

    bool operator<(const Figure& other) const {
      return std::tie(work, threads, unit, limiter) <
             std::tie(other.work, other.threads, other.unit, other.limiter);
    }
  };

  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;

  std::optional<double> Median(const Figure& figure) const;

 private:
  void PrintRow(const Figure& own, const std::string& yardstick);

  std::map<Figure, std::vector<double>> samples_;
};

// Calls a second on the anonymous bucket, by threads, as an SVG picture.
std::string ContentionChart(const Report& report);

}  // namespace ration::bench

#endif  // RATION_BENCH_CORE_REPORT_H_
