find_library(PROMETHEUS_PULL_LIBRARY prometheus-cpp-pull REQUIRED)

add_library(example_exposer STATIC exposer.cc)
ration_own_code(example_exposer)
target_link_libraries(example_exposer
  PUBLIC ration::prometheus ${PROMETHEUS_PULL_LIBRARY})
