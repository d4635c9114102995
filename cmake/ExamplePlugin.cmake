# Builds examples/native_lstm2 as a user would: as a project of its own, against an installed thaw.
include(ExternalProject)

set(example_options
    -Dthaw_DIR=${THAW_LOCAL_PREFIX}/${CMAKE_INSTALL_LIBDIR}/cmake/thaw
    -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE}
    -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
    -DCMAKE_LIBRARY_OUTPUT_DIRECTORY=${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
if(THAW_CUDA AND CMAKE_CUDA_COMPILER)
  list(APPEND example_options -DTHAW_PLUGIN_CUDA=ON -DCMAKE_CUDA_COMPILER=${CMAKE_CUDA_COMPILER})
else()
  list(APPEND example_options -DTHAW_PLUGIN_CUDA=OFF)
endif()

ExternalProject_Add(native_lstm2
  SOURCE_DIR ${PROJECT_SOURCE_DIR}/examples/native_lstm2
  PREFIX ${PROJECT_BINARY_DIR}/examples/native_lstm2
  CMAKE_ARGS ${example_options}
  BUILD_ALWAYS ON
  INSTALL_COMMAND ""
  DEPENDS thaw_local_package)
