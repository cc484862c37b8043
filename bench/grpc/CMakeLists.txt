ration_add_program(grpc_bench SOURCES grpc_bench.cc
  LIBRARIES ration::grpc benchmark::benchmark_main)
