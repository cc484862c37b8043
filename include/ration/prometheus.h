// A limiter's statistics as Prometheus metrics. Target ration::prometheus.
//
// The statistics are read when scraped, so requests pay nothing for this. No
// label holds an identity.
//
// Thread safety: scrape from any thread, while requests run.
// Blocking: short internal locks only.

#ifndef RATION_PROMETHEUS_H_
#define RATION_PROMETHEUS_H_

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <string>
#include <vector>

#include "ration/limiter.h"

namespace ration {

// Register it with a prometheus::Exposer, which keeps only a weak pointer.
// `limiter` must outlive the last scrape.
class PrometheusCollector final : public prometheus::Collectable {
 public:
  explicit PrometheusCollector(const Limiter& limiter) : limiter_(&limiter) {}

  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  const Limiter* limiter_;
};

// The same metrics in the text format, for a /metrics handler of your own.
std::string PrometheusText(const Limiter& limiter);

inline constexpr char kPrometheusContentType[] =
    "text/plain; version=0.0.4; charset=utf-8";

}  // namespace ration

#endif  // RATION_PROMETHEUS_H_
