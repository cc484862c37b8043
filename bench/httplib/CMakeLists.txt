ration_add_program(httplib_bench SOURCES httplib_bench.cc
  LIBRARIES ration::httplib benchmark::benchmark_main)
ration_add_program(wrk_server SOURCES wrk_server.cc LIBRARIES ration::httplib)
