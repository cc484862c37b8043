ration_add_program(prometheus_bench SOURCES prometheus_bench.cc
  LIBRARIES ration::prometheus benchmark::benchmark_main)
