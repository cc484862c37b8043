// Adds a limiter to the metrics that a prometheus::Exposer serves.

#include <prometheus/exposer.h>

#include <memory>

#include "ration/prometheus.h"

// The exposer keeps only a weak pointer, so keep the result.
std::shared_ptr<ration::PrometheusCollector> Expose(
    prometheus::Exposer& exposer, const ration::Limiter& limiter) {
  auto collector = std::make_shared<ration::PrometheusCollector>(limiter);
  exposer.RegisterCollectable(collector);
  return collector;
}
