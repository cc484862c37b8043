ration_add_test(guarded_reactor_test SOURCES guarded_reactor_test.cc
  LIBRARIES ration::grpc)

# ThreadSanitizer cannot see the locks inside a packaged gRPC, so it reports a
# race wherever a call changes threads.
if(NOT CMAKE_CXX_FLAGS MATCHES "sanitize=thread")
  ration_add_test(grpc_test SOURCES grpc_test.cc LIBRARIES example_echo)
endif()
