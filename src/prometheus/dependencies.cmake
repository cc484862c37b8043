# Defines ration::prometheus_dependency. If the user's project has
# prometheus-cpp::core, now or later, that wins. Otherwise pkg-config finds it,
# since the CMake package also wants what the push and pull libraries need.
if(NOT TARGET ration::prometheus_dependency)
  if(NOT TARGET prometheus-cpp::core)
    find_package(PkgConfig QUIET)
    if(PKG_CONFIG_FOUND)
      pkg_check_modules(RATION_PROMETHEUS QUIET IMPORTED_TARGET GLOBAL
        prometheus-cpp-core)
    endif()
  endif()
  if(TARGET prometheus-cpp::core OR TARGET PkgConfig::RATION_PROMETHEUS)
    add_library(ration::prometheus_dependency INTERFACE IMPORTED GLOBAL)
    target_link_libraries(ration::prometheus_dependency INTERFACE
      $<IF:$<TARGET_EXISTS:prometheus-cpp::core>,prometheus-cpp::core,PkgConfig::RATION_PROMETHEUS>)
  else()
    list(APPEND RATION_MISSING "prometheus-cpp 1.0 or later (prometheus-cpp-dev)")
  endif()
endif()
