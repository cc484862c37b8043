// The least it takes to limit a cpp-httplib server.

#include <optional>

#include "http/keys.h"
#include "ration/httplib.h"

absl::Status SetUpServer(httplib::Server& server, ration::Limiter& limiter,
                         const example::Keys& keys) {
  server.Get("/api/me", [](const httplib::Request& request,
                           httplib::Response& response) {
    response.set_content(ration::IdentityOf(request)->client, "text/plain");
  });

  const auto authenticate = [&keys](const httplib::Request& request) {
    return keys.Authenticate(request.get_header_value("Authorization"));
  };
  return ration::InstallLimiter(
      server, limiter,
      {.authenticate = authenticate,
       .routes = {{"/api/", "api"}, {"/admin/", "admin"}}});
}
