set(Boost_USE_STATIC_LIBS ON)  # So that the module needs nothing at run time.
find_package(Boost 1.70 CONFIG QUIET COMPONENTS context)
if(NOT Boost_FOUND)
  message(STATUS "Not building the simulated GPU: it needs Boost.Context")
  return()
endif()

thaw_gpu_module(thaw_sim ${PROJECT_SOURCE_DIR}/core/float16.cc)
target_link_libraries(thaw_sim PRIVATE Boost::context)
if(THAW_SANITIZER)
  # Sanitizers cannot follow the switches between fibers. The simulator has checks of its own.
  target_compile_options(thaw_sim PRIVATE -fno-sanitize=all -fsanitize-recover=alignment)
  # With Clang 14's quick code generator, the segment ops give wrong results.
  get_target_property(options thaw_sim COMPILE_OPTIONS)
  list(FILTER options EXCLUDE REGEX fast-isel)
  set_target_properties(thaw_sim PROPERTIES COMPILE_OPTIONS "${options}")
endif()
# misalignment.cc says what the sanitizer is for.
set_source_files_properties(${device_sources} PROPERTIES LANGUAGE CXX
                            COMPILE_OPTIONS "-fsanitize=alignment;-fno-strict-aliasing;-Wno-unknown-pragmas")
