add_subdirectory(core)
ration_add_component_folders()
