# ThreadSanitizer has to be part of the program, so ./dev tsan needs a Python of its own.
if(THAW_SANITIZER STREQUAL "thread")
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Embed)
  file(CONFIGURE OUTPUT main.cc CONTENT
       "#include <Python.h>\nint main(int argc, char** argv) { return Py_BytesMain(argc, argv); }\n")
  add_executable(python ${CMAKE_CURRENT_BINARY_DIR}/main.cc)
  target_link_libraries(python PRIVATE Python::Python)
  target_link_options(python PRIVATE LINKER:--no-as-needed)  # It must find libstdc++ as it starts.
  set_target_properties(python PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endif()
