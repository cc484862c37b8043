ration_add_test(http_test SOURCES http_test.cc beast_test.cc
  LIBRARIES ration::http example_beast)
