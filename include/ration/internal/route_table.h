// Not part of the API. Finds the route that covers a request. Thread-safe.

#ifndef RATION_INTERNAL_ROUTE_TABLE_H_
#define RATION_INTERNAL_ROUTE_TABLE_H_

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ration/http_route.h"
#include "ration/limiter.h"

namespace ration::internal {

class Route {
 public:
  explicit Route(HttpRoute spec) : spec_(std::move(spec)) {}

  const HttpRoute& spec() const { return spec_; }

  // Empty while an optional surface is not configured.
  std::optional<Surface> surface(const Limiter& limiter) const {
    if (found_.load(std::memory_order_acquire)) return surface_;
    return LookUpSurface(limiter);
  }

 private:
  std::optional<Surface> LookUpSurface(const Limiter& limiter) const;

  HttpRoute spec_;
  // Surfaces are never removed, so `surface_` is written once, and the release
  // store to `found_` publishes it.
  mutable std::once_flag once_;
  mutable std::atomic<bool> found_ = false;
  mutable std::optional<Surface> surface_;
};

class RouteTable {
 public:
  static absl::StatusOr<RouteTable> Create(const Limiter& limiter,
                                           std::vector<HttpRoute> routes,
                                           std::vector<std::string> unlimited);

  // Null if no route covers the decoded `path`.
  const Route* Find(std::string_view method, std::string_view path) const;

 private:
  RouteTable() = default;

  std::vector<std::unique_ptr<Route>> routes_;  // Most specific first.
  std::vector<std::string> unlimited_;
};

// `path` as a file system reads it: cut at a NUL, starting with a slash, and
// with no empty, "." or ".." segment.
std::string NormalizePath(std::string_view path);

}  // namespace ration::internal

#endif  // RATION_INTERNAL_ROUTE_TABLE_H_
