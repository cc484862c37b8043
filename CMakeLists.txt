cmake_minimum_required(VERSION 3.22)
project(ration VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "In-process token-bucket rate limiter")

option(RATION_BUILD_TESTS "Build the tests and examples" OFF)
option(RATION_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(RATION_STRICT "Treat warnings in Ration's own code as errors" OFF)
option(RATION_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CXX_EXTENSIONS OFF)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()

include(GNUInstallDirs)
include(src/cmake/targets.cmake)

include(src/core/dependencies.cmake)
if(RATION_MISSING)
  message(FATAL_ERROR "Ration needs ${RATION_MISSING}")
endif()

add_subdirectory(src)
if(RATION_BUILD_TESTS)
  enable_testing()
  add_subdirectory(docs/examples)
  add_subdirectory(tests)
endif()
if(RATION_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
