#include "ration/prometheus.h"

#include <prometheus/client_metric.h>
#include <prometheus/metric_type.h>
#include <prometheus/text_serializer.h>

#include <cstdint>
#include <string_view>
#include <utility>

namespace ration {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;

struct SurfaceMetric {
  const char* name;
  const char* help;
  MetricType type;
  std::uint64_t SurfaceStatistics::*value;
};

constexpr SurfaceMetric kSurfaceMetrics[] = {
    {"ration_overflow_requests_total",
     "Requests decided on the overflow bucket.", MetricType::Counter,
     &SurfaceStatistics::overflow_requests},
    {"ration_store_unavailable_total",
     "Requests on a shared surface decided without its store.",
     MetricType::Counter, &SurfaceStatistics::store_unavailable},
    {"ration_identities", "Clients and profiles held.", MetricType::Gauge,
     &SurfaceStatistics::identities},
    {"ration_memory_bytes", "Memory taken to hold identities.",
     MetricType::Gauge, &SurfaceStatistics::bytes},
    {"ration_requests_in_flight", "Permits out.", MetricType::Gauge,
     &SurfaceStatistics::in_flight},
    {"ration_requests_waiting", "Requests waiting for tokens.",
     MetricType::Gauge, &SurfaceStatistics::waiting},
};

// Escaped, because one label that is not UTF-8 fails the whole scrape.
ClientMetric::Label SurfaceLabel(const SurfaceStatistics& statistics) {
  return {"surface", EscapeName(statistics.surface)};
}

void AddSample(MetricFamily& family, std::vector<ClientMetric::Label> labels,
               std::uint64_t value) {
  ClientMetric& sample = family.metric.emplace_back();
  sample.label = std::move(labels);
  double& field = family.type == MetricType::Counter ? sample.counter.value
                                                     : sample.gauge.value;
  field = static_cast<double>(value);
}

// Zeros too: rate() misses the first rise of a series that was absent.
void AddRequests(MetricFamily& family, const SurfaceStatistics& statistics,
                 PartitionKind kind) {
  const auto add = [&](const char* outcome, Reason reason,
                       std::uint64_t count) {
    AddSample(family,
              {SurfaceLabel(statistics),
               {"kind", std::string(ToString(kind))},
               {"outcome", outcome},
               {"reason", std::string(ToString(reason))}},
              count);
  };
  const Outcomes& outcomes = statistics.of(kind);
  add("admitted", Reason::kNone, outcomes.admitted);
  for (const Reason reason : kReasons) {
    if (reason == Reason::kNone) continue;
    add("refused", reason, outcomes.refused(reason));
    add("shadowed", reason, outcomes.shadowed(reason));
  }
}

}  // namespace

std::vector<MetricFamily> PrometheusCollector::Collect() const {
  const std::vector<SurfaceStatistics> surfaces = limiter_->Statistics();
  std::vector<MetricFamily> families;

  families.push_back({"ration_requests_total",
                      "Requests decided. A shadowed one was admitted only "
                      "because of shadow mode.",
                      MetricType::Counter,
                      {}});
  for (const SurfaceStatistics& statistics : surfaces) {
    for (const PartitionKind kind : kPartitionKinds) {
      AddRequests(families.back(), statistics, kind);
    }
  }

  for (const SurfaceMetric& metric : kSurfaceMetrics) {
    families.push_back({metric.name, metric.help, metric.type, {}});
    for (const SurfaceStatistics& statistics : surfaces) {
      AddSample(families.back(), {SurfaceLabel(statistics)},
                statistics.*metric.value);
    }
  }
  return families;
}

std::string PrometheusText(const Limiter& limiter) {
  return prometheus::TextSerializer().Serialize(
      PrometheusCollector(limiter).Collect());
}

}  // namespace ration
