# A library with only the ops of THAW_MODELS. docs/installing.md says what else it leaves out.

set(THAW_BUILD_EXAMPLE_PLUGIN OFF)
set(THAW_BUILD_TESTS OFF)
set(THAW_CUDA OFF)
set(THAW_SIMULATOR OFF)

block(PROPAGATE THAW_KEPT_FAMILIES)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
  set(models)
  foreach(model IN LISTS THAW_MODELS)
    cmake_path(ABSOLUTE_PATH model BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    list(APPEND models ${model})
  endforeach()
  execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tools/package/choose_ops.py
                          --out ${PROJECT_BINARY_DIR}/small ${models}
                  RESULT_VARIABLE failed OUTPUT_VARIABLE ops ERROR_VARIABLE complaint)
  if(failed)
    message(FATAL_ERROR "THAW_MODELS: ${complaint}")
  elseif(complaint)
    message(WARNING "THAW_MODELS: ${complaint}")
  endif()
  include(${PROJECT_BINARY_DIR}/small/chosen.cmake)
  string(REPLACE "," ";" ops "${ops}")
  list(LENGTH ops count)
  message(STATUS "A small build, with ${count} ops")

  # Choose again when anything that the choice was read from changes.
  file(GLOB_RECURSE read graph/*.cc graph/*.h runtime/*.cc runtime/*.h kernels/*/ops.*
       kernels/op_index.txt tools/package/*.py)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${THAW_MODEL_FILES} ${read})
endblock()

# Compiles for size the code that runs once for a model or a plan. Kernels keep their speed.
function(thaw_shrink_cold_code)
  thaw_precompiled_headers(thaw_small_headers)
  target_compile_options(thaw_small_headers PRIVATE -Os)
  foreach(target thaw thaw_autodiff thaw_formats thaw_graph thaw_io thaw_passes thaw_proto
                 thaw_runtime thaw_wiring)
    target_compile_options(${target} PRIVATE -Os)
    get_target_property(has_headers ${target} PRECOMPILE_HEADERS_REUSE_FROM)
    if(has_headers)
      target_precompile_headers(${target} REUSE_FROM thaw_small_headers)
    endif()
  endforeach()
  set_source_files_properties(runtime/executor.cc TARGET_DIRECTORY thaw_runtime
                              PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
  target_link_options(thaw PRIVATE LINKER:--as-needed)
endfunction()
