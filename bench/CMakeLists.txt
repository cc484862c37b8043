find_package(benchmark REQUIRED)

add_subdirectory(core)
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/soak/CMakeLists.txt)
  add_subdirectory(soak)
endif()
ration_add_component_folders()
