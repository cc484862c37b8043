find_package(absl CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(Boost 1.74 REQUIRED)

add_library(example_keys STATIC keys.cc)
ration_own_code(example_keys)
target_include_directories(example_keys PUBLIC ..)
target_link_libraries(example_keys
  PUBLIC ration::http
  PRIVATE absl::strings OpenSSL::Crypto)

add_library(example_beast STATIC beast_server.cc)
ration_own_code(example_beast)
target_link_libraries(example_beast PUBLIC example_keys PRIVATE Boost::boost)
# Optimising Beast's templates takes longer than building the whole library.
target_compile_options(example_beast PRIVATE -O0)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_FLAGS MATCHES "sanitize=thread")
  # GCC warns that ThreadSanitizer ignores the fences inside Asio.
  target_compile_options(example_beast PRIVATE -Wno-tsan)
endif()

if(TARGET ration::config)
  ration_add_program(example_beast_server SOURCES beast_main.cc
    LIBRARIES example_beast ration::config absl::strings)
endif()
