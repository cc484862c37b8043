set(server_folder ${PROJECT_SOURCE_DIR}/tests/redis)
ration_add_program(redis_benchmark
  SOURCES redis_benchmark.cc ${server_folder}/redis_server.cc
  LIBRARIES ration::redis ration::hiredis_dependency benchmark::benchmark)
target_include_directories(redis_benchmark PRIVATE
  ${server_folder} ${PROJECT_SOURCE_DIR}/tests)
