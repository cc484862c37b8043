set(RATION_USES http)

# Defines ration::httplib_dependency, and none of cpp-httplib's own targets,
# which the user's project may define later. If it has httplib::httplib, that
# copy wins: two versions in one program do not mix.
if(NOT TARGET ration::httplib_dependency)
  set(_ration_httplib "")
  if(NOT TARGET httplib::httplib)
    find_path(RATION_HTTPLIB_HEADER_DIR httplib.h)
  endif()
  if(RATION_HTTPLIB_HEADER_DIR)
    # A compiled cpp-httplib, such as Debian's, needs the macros it was built
    # with, which change its structs.
    find_package(PkgConfig QUIET)
    if(PKG_CONFIG_FOUND)
      pkg_check_modules(RATION_HTTPLIB QUIET IMPORTED_TARGET GLOBAL cpp-httplib)
    endif()
    if(RATION_HTTPLIB_FOUND AND
        RATION_HTTPLIB_INCLUDEDIR STREQUAL RATION_HTTPLIB_HEADER_DIR)
      set(RATION_HTTPLIB_MODULE cpp-httplib)
      set(_ration_httplib PkgConfig::RATION_HTTPLIB)
    else()
      set(_ration_httplib ration::httplib_header)
      add_library(${_ration_httplib} INTERFACE IMPORTED GLOBAL)
      target_include_directories(${_ration_httplib}
        INTERFACE ${RATION_HTTPLIB_HEADER_DIR})
    endif()
  endif()
  if(_ration_httplib OR TARGET httplib::httplib)
    add_library(ration::httplib_dependency INTERFACE IMPORTED GLOBAL)
    target_link_libraries(ration::httplib_dependency INTERFACE
      $<IF:$<TARGET_EXISTS:httplib::httplib>,httplib::httplib,${_ration_httplib}>)
  else()
    list(APPEND RATION_MISSING "cpp-httplib 0.11.4 or later (libcpp-httplib-dev)")
  endif()
endif()
