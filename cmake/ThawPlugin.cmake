# thaw_add_plugin(NAME SOURCES file... [GPU_SOURCES file...] [CUDA_SOURCES file...])
#
# Builds libNAME.so. GPU_SOURCES, written with thaw/custom_op_gpu.h, are compiled for thaw's
# simulated GPU and, where there is an nvcc, for CUDA. CUDA_SOURCES are only for nvcc.

option(THAW_PLUGIN_CUDA "Build the CUDA kernels of plugins, where there is an nvcc" ON)

# A macro, as a language cannot be enabled inside a function.
macro(thaw_add_plugin name)
  cmake_parse_arguments(_thaw "" "" "SOURCES;GPU_SOURCES;CUDA_SOURCES" ${ARGN})
  if(THAW_PLUGIN_CUDA AND (_thaw_GPU_SOURCES OR _thaw_CUDA_SOURCES))
    include(CheckLanguage)
    check_language(CUDA)
    if(CMAKE_CUDA_COMPILER)
      if(NOT DEFINED ENV{CUDAARCHS})
        # A newer GPU compiles the PTX of an older architecture on first use.
        set(CMAKE_CUDA_ARCHITECTURES 80 CACHE STRING "The GPU architectures to compile for")
      endif()
      enable_language(CUDA)
    endif()
  endif()
  _thaw_add_plugin_library(${name})
endmacro()

function(_thaw_add_plugin_library name)
  add_library(${name} MODULE ${_thaw_SOURCES})
  foreach(source IN LISTS _thaw_GPU_SOURCES)
    get_filename_component(source "${source}" ABSOLUTE)
    get_filename_component(stem "${source}" NAME_WE)
    set(twin "${CMAKE_CURRENT_BINARY_DIR}/${name}_${stem}_simulated.cc")
    file(CONFIGURE OUTPUT "${twin}" CONTENT "#include \"@source@\"\n" @ONLY)
    target_sources(${name} PRIVATE "${twin}")
  endforeach()
  if(THAW_PLUGIN_CUDA AND CMAKE_CUDA_COMPILER_LOADED)
    set_source_files_properties(${_thaw_GPU_SOURCES} ${_thaw_CUDA_SOURCES} PROPERTIES LANGUAGE CUDA)
    target_sources(${name} PRIVATE ${_thaw_GPU_SOURCES} ${_thaw_CUDA_SOURCES})
    target_compile_features(${name} PRIVATE cuda_std_17)
  endif()
  if(CMAKE_CXX_COMPILER_LOADED)
    target_compile_features(${name} PRIVATE cxx_std_17)
  endif()
  target_link_libraries(${name} PRIVATE thaw::plugin)
  target_link_options(${name} PRIVATE LINKER:--no-undefined)
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden
                        CUDA_VISIBILITY_PRESET hidden)
endfunction()
