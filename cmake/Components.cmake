# Compiler settings, and the two functions that every folder's CMakeLists.txt uses.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# -O3 would double the build for little: the loops that matter are written with Highway.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(
  -Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare
  -fwrapv  # A model's integers wrap, as they do in TensorFlow.
  -fno-math-errno -ffunction-sections -fdata-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 raises the last two falsely inside std::string and std::optional.
  add_compile_options(-fvect-cost-model=cheap -Wno-restrict -Wno-maybe-uninitialized)
endif()
add_link_options(LINKER:--gc-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # A time in the precompiled header, or the path of its source in a command, would defeat ccache.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
  set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -Xclang -include-pch -Xclang <PCH_FILE>)
endif()
if(THAW_SANITIZER)
  include(cmake/Sanitizers.cmake)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # These settings let ccache work with a precompiled header, and across checkouts.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
      CCACHE_PCH_EXTSUM=1 ${CCACHE})
endif()

# The headers of other projects that nearly every file needs, compiled once.
set(common_headers
    <algorithm> <array> <atomic> <bit> <cmath> <complex> <cstring> <deque> <functional> <limits>
    <map> <memory> <mutex> <numeric> <optional> <set> <shared_mutex> <span> <string> <vector>
    <absl/functional/function_ref.h> <absl/status/status.h> <absl/status/statusor.h>)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/common_headers.cc CONTENT "")
function(thaw_precompiled_headers target)
  add_library(${target} OBJECT ${PROJECT_BINARY_DIR}/common_headers.cc)
  target_precompile_headers(${target} PRIVATE ${common_headers})
  # The compiled header differs from run to run, or between checkouts; ccache hashes this instead.
  set(compiled cmake_pch.hxx${CMAKE_PCH_EXTENSION})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CMakeFiles/${target}.dir/${compiled}.sum
       CONTENT "${common_headers} ${CMAKE_CXX_COMPILER_VERSION} @absl_VERSION@" @ONLY)
endfunction()
thaw_precompiled_headers(thaw_common_headers)

# thaw_component(NAME [LIBRARY...]) builds the .cc files of the current folder as thaw_NAME.
function(thaw_component name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_library(thaw_${name} STATIC ${sources})
  target_include_directories(thaw_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(thaw_${name} PUBLIC ${ARGN})
  target_precompile_headers(thaw_${name} REUSE_FROM thaw_common_headers)
endfunction()

# Gives a component an option that changes the language, which clang's precompiled header forbids.
function(thaw_language_option target option)
  target_compile_options(${target} PRIVATE ${option})
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    set_target_properties(${target} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
  endif()
endfunction()

# Puts the file `replacement` in place of one of a component's own.
function(thaw_replace_source target name replacement)
  get_target_property(sources ${target} SOURCES)
  list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/${name})
  set_target_properties(${target} PROPERTIES SOURCES "${sources};${replacement}")
endfunction()

# Installs a module where core/module_loader.h looks: beside the library, or the Python module.
function(thaw_install_module target)
  if(SKBUILD)
    install(TARGETS ${target} LIBRARY DESTINATION ${SKBUILD_PLATLIB_DIR}/thaw COMPONENT python)
    add_dependencies(thaw_python_package ${target})
  else()
    install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()
endfunction()
add_custom_target(thaw_python_package)  # What pip builds.

# thaw_tests(NAME [LIBRARY...]) builds the .cc files of the current folder as NAME_test.
function(thaw_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE GTest::gmock_main ${ARGN})
  target_compile_options(${name}_test PRIVATE -O0)  # Optimising GoogleTest's macros is slow.
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()
