find_package(benchmark REQUIRED)

ration_add_component_folders()
