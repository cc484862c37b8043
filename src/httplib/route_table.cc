#include "ration/internal/route_table.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <set>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace ration::internal {
namespace {

// Those that cpp-httplib has handlers for.
constexpr std::array<std::string_view, 6> kMethods = {
    "GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"};

absl::Status Fault(const std::string& path, absl::string_view message) {
  return absl::InvalidArgumentError(
      absl::StrCat("route \"", absl::CHexEscape(path), "\": ", message));
}

// A prefix that no request could match would leave its handlers unlimited.
absl::Status CheckPath(const std::string& path) {
  if (path != NormalizePath(path)) {
    return Fault(path,
                 "a path starts with \"/\" and has no empty, \".\" or \"..\" "
                 "segment");
  }
  if (path.find_first_of("*?%()[]{}|^\\") != std::string::npos ||
      path.find("/:") != std::string::npos ||
      path.find(".+") != std::string::npos) {
    return Fault(path,
                 "write a plain decoded path such as \"/api/\", with no "
                 "pattern, query or %XX");
  }
  return absl::OkStatus();
}

absl::Status CheckRoute(const Limiter& limiter, const HttpRoute& route) {
  if (absl::Status path = CheckPath(route.prefix); !path.ok()) return path;
  if (!route.method.empty() && std::find(kMethods.begin(), kMethods.end(),
                                         route.method) == kMethods.end()) {
    return Fault(route.prefix,
                 "the method must be GET (which covers HEAD), POST, PUT, "
                 "PATCH, DELETE or OPTIONS, or empty for all");
  }
  const absl::Status surface = limiter.surface(route.surface).status();
  if (surface.ok() || (route.optional && absl::IsNotFound(surface))) {
    return absl::OkStatus();
  }
  return {surface.code(), Fault(route.prefix, surface.message()).message()};
}

bool Covers(std::string_view prefix, std::string_view path) {
  return path.starts_with(prefix) ||
         (prefix.ends_with('/') && path == prefix.substr(0, prefix.size() - 1));
}

}  // namespace

std::optional<Surface> Route::LookUpSurface(const Limiter& limiter) const {
  const absl::StatusOr<Surface> surface = limiter.surface(spec_.surface);
  if (!surface.ok()) return std::nullopt;
  std::call_once(once_, [&] {
    surface_ = *surface;
    found_.store(true, std::memory_order_release);
  });
  return *surface;
}

absl::StatusOr<RouteTable> RouteTable::Create(
    const Limiter& limiter, std::vector<HttpRoute> routes,
    std::vector<std::string> unlimited) {
  if (routes.empty()) {
    return absl::InvalidArgumentError("no routes, so nothing would be limited");
  }
  std::set<std::pair<std::string, std::string>> seen;
  for (const HttpRoute& route : routes) {
    if (absl::Status fault = CheckRoute(limiter, route); !fault.ok()) {
      return fault;
    }
    if (!seen.emplace(route.prefix, route.method).second) {
      return Fault(route.prefix, "listed twice");
    }
  }
  for (const std::string& path : unlimited) {
    if (absl::Status fault = CheckPath(path); !fault.ok()) return fault;
  }

  std::sort(routes.begin(), routes.end(), [](const auto& a, const auto& b) {
    return std::pair(a.prefix.size(), a.method.size()) >
           std::pair(b.prefix.size(), b.method.size());
  });
  RouteTable table;
  for (HttpRoute& route : routes) {
    table.routes_.push_back(std::make_unique<Route>(std::move(route)));
  }
  table.unlimited_ = std::move(unlimited);
  return table;
}

const Route* RouteTable::Find(std::string_view method,
                              std::string_view path) const {
  if (std::find(unlimited_.begin(), unlimited_.end(), path) !=
      unlimited_.end()) {
    return nullptr;
  }
  if (method == "HEAD") method = "GET";
  for (const std::unique_ptr<Route>& route : routes_) {
    const HttpRoute& spec = route->spec();
    // "/" is everything, even a target such as `*` or `http://host/path`.
    if ((spec.method.empty() || spec.method == method) &&
        (spec.prefix.size() == 1 || Covers(spec.prefix, path))) {
      return route.get();
    }
  }
  return nullptr;
}

std::string NormalizePath(std::string_view path) {
  path = path.substr(0, path.find('\0'));
  std::string normal = "/";
  while (!path.empty()) {
    const std::size_t slash = path.find('/');
    const std::string_view segment = path.substr(0, slash);
    const std::string_view with_slash =
        slash == std::string_view::npos ? path : path.substr(0, slash + 1);
    if (segment == "..") {
      if (normal.size() > 1) {
        normal.resize(normal.rfind('/', normal.size() - 2) + 1);
      }
    } else if (!segment.empty() && segment != ".") {
      normal += with_slash;
    }
    path.remove_prefix(with_slash.size());
  }
  return normal;
}

}  // namespace ration::internal
