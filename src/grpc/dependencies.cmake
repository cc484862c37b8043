# Defines ration::grpc_dependency. If the user's project has gRPC::grpc++, now
# or later, that wins; a static gRPC needs it. Otherwise the shared libraries
# are found by name, because gRPC's CMake package can stop with a fatal error
# and pkg-config takes seconds over its Abseil modules.
if(NOT TARGET ration::grpc_dependency)
  if(NOT TARGET gRPC::grpc++)
    find_path(RATION_GRPC_HEADER_DIR grpcpp/grpcpp.h)
    foreach(_ration_name IN ITEMS grpc++ grpc gpr)
      find_library(RATION_LIBRARY_${_ration_name} ${_ration_name})
    endforeach()
  endif()
  set(_ration_grpc "")
  if(RATION_GRPC_HEADER_DIR AND RATION_LIBRARY_grpc++ AND RATION_LIBRARY_grpc
      AND RATION_LIBRARY_gpr)
    set(_ration_grpc ration::grpc_libraries)
    add_library(${_ration_grpc} INTERFACE IMPORTED GLOBAL)
    target_include_directories(${_ration_grpc} INTERFACE ${RATION_GRPC_HEADER_DIR})
    target_link_libraries(${_ration_grpc} INTERFACE ${RATION_LIBRARY_grpc++}
      ${RATION_LIBRARY_grpc} ${RATION_LIBRARY_gpr})
  endif()
  if(_ration_grpc OR TARGET gRPC::grpc++)
    add_library(ration::grpc_dependency INTERFACE IMPORTED GLOBAL)
    target_link_libraries(ration::grpc_dependency INTERFACE
      $<IF:$<TARGET_EXISTS:gRPC::grpc++>,gRPC::grpc++,${_ration_grpc}>)
  else()
    list(APPEND RATION_MISSING "gRPC 1.51 or later (libgrpc++-dev)")
  endif()
endif()
