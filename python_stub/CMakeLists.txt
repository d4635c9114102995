# The Python package, staged in python/ of the build folder so that it imports from there.

find_package(Python 3.10 COMPONENTS Interpreter Development.Module NumPy)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
endif()
if(NOT nanobind_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "Building thaw needs Python's headers (python3-dev), NumPy and nanobind")
  endif()
  message(STATUS "Not building the Python package: it needs a Python with NumPy and nanobind")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/thaw)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(thaw_python NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(thaw_python PRIVATE thaw_tools thaw_wiring Python::NumPy)
target_compile_definitions(thaw_python PRIVATE THAW_VERSION="${PROJECT_VERSION}")
target_link_options(thaw_python PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(thaw_python PROPERTIES
                      OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
if(SKBUILD)
  thaw_install_module(thaw_python)
endif()

# Links, so that an edit to the Python files needs no build.
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS thaw/*.py thaw/*.pyi thaw/py.typed)
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
