# The library holds only what does not touch cpp-httplib. The rest is in
# headers, and is compiled with the user's own version and macros.
ration_add_library(httplib
  HEADERS httplib.h http_route.h internal/httplib_close.h
    internal/httplib_gate.h internal/httplib_hooks.h internal/route_table.h
  SOURCES route_table.cc
  PKG_CONFIG_REQUIRES ration-http ${RATION_HTTPLIB_MODULE})
target_link_libraries(ration_httplib
  PUBLIC ration::http absl::strings
  INTERFACE ration::httplib_dependency)
