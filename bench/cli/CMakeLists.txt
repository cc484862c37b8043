ration_add_program(cli_benchmark SOURCES cli_benchmark.cc
  LIBRARIES ration_commands benchmark::benchmark_main)
add_dependencies(cli_benchmark ration_cli)
target_compile_definitions(cli_benchmark PRIVATE
  RATION_PROGRAM="$<TARGET_FILE:ration_cli>")
