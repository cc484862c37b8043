ration_add_test(prometheus_test SOURCES prometheus_test.cc
  LIBRARIES example_exposer)
