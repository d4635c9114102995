# In each family the .cc files are the library's, and the .cu files are in both modules.
set(gpu_families array containers ctc elementwise image nn plumbing product random reduce rnn segment state)

set(host_sources kernels.cc)
if(THAW_MODELS)  # A small build has no GPU kernels.
  set(gpu_families)
  set(host_sources)
endif()
set(device_sources routines.cu launch/routine_table.cu)
foreach(folder IN LISTS gpu_families ITEMS device)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(APPEND host_sources ${sources})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cu)
  list(APPEND device_sources ${sources})
endforeach()
list(TRANSFORM device_sources REPLACE "^([^/].*)" "${CMAKE_CURRENT_SOURCE_DIR}/\\1")

add_library(thaw_gpu_kernels STATIC ${host_sources})
target_precompile_headers(thaw_gpu_kernels REUSE_FROM thaw_common_headers)
if(THAW_MODELS)
  thaw_replace_source(thaw_gpu_kernels device/open.cc ${PROJECT_SOURCE_DIR}/api/small/without_gpus.cc)
endif()
# GPU kernels check their arguments with the CPU kernels' code.
list(TRANSFORM families REPLACE "(.+)" "thaw_\\1_ops" OUTPUT_VARIABLE cpu_families)
target_link_libraries(thaw_gpu_kernels PUBLIC thaw_core PRIVATE ${cpu_families})
set_source_files_properties(device/open.cc PROPERTIES
                            COMPILE_DEFINITIONS THAW_VERSION="${PROJECT_VERSION}")

# A binary looks for modules beside itself, so those of Python and the tests get links.
add_custom_target(thaw_gpu_modules)
set(gpu_exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
function(thaw_gpu_module name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc *.cu)
  add_library(${name} MODULE ${sources} ${device_sources} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${name} PRIVATE THAW_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE LINKER:--no-undefined LINKER:--version-script=${gpu_exports})
  add_dependencies(thaw_gpu_modules ${name})
  foreach(folder python/thaw tests)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
    file(CREATE_LINK ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/lib${name}.so
         ${PROJECT_BINARY_DIR}/${folder}/lib${name}.so SYMBOLIC)
  endforeach()
  thaw_install_module(${name})
endfunction()

if(THAW_SIMULATOR)
  add_subdirectory(sim)
endif()
if(THAW_CUDA AND CMAKE_CUDA_COMPILER)
  add_subdirectory(hardware)
endif()
