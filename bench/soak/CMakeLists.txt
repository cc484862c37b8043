ration_add_program(ration_soak
  SOURCES failing_new.cc memory_checks.cc soak.cc storm.cc
  LIBRARIES ration::ration absl::flags absl::flags_parse absl::str_format)
set_target_properties(ration_soak PROPERTIES UNITY_BUILD ON)

ration_add_program(ration_accuracy
  SOURCES accuracy.cc
  LIBRARIES ration::ration absl::str_format)
