find_package(benchmark REQUIRED)

add_subdirectory(core)
add_subdirectory(soak)
ration_add_component_folders()
