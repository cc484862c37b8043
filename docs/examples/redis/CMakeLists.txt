add_library(example_redis STATIC shared_limit.cc)
ration_own_code(example_redis)
target_include_directories(example_redis PUBLIC ..)
target_link_libraries(example_redis PUBLIC ration::redis)

if(TARGET example_http_server)
  target_link_libraries(example_http_server PRIVATE example_redis)
  target_compile_definitions(example_http_server PRIVATE EXAMPLE_WITH_REDIS)
endif()
