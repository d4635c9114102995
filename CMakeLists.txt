cmake_minimum_required(VERSION 3.25)
project(thaw VERSION 0.1.0 LANGUAGES C CXX)

option(THAW_BUILD_TESTS "Build the C++ tests" ON)

find_package(absl REQUIRED)
find_package(Threads REQUIRED)

include(GNUInstallDirs)
include(cmake/Components.cmake)

# In the order of the layers: each folder may use those before it.
add_subdirectory(proto)
add_subdirectory(core)
add_subdirectory(core/io)
add_subdirectory(graph)
add_subdirectory(graph/formats)
add_subdirectory(graph/passes)
add_subdirectory(graph/autodiff)
add_subdirectory(kernels)
add_subdirectory(runtime)
add_subdirectory(runtime/conversion)
add_subdirectory(runtime/export)
add_subdirectory(runtime/training)
add_subdirectory(api)
add_subdirectory(python_stub)
add_subdirectory(examples/digits)
add_subdirectory(tools)

if(THAW_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
