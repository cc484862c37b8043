ration_add_program(http_bench SOURCES http_bench.cc
  LIBRARIES ration::http benchmark::benchmark_main)
