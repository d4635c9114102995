# The program that prints kernels/op_index.txt.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
set(script ${PROJECT_SOURCE_DIR}/tools/package/op_groups.py)
file(GLOB lists_of_groups CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*/ops.*)
add_custom_command(OUTPUT print_op_index.cc
                   COMMAND Python::Interpreter ${script} > print_op_index.cc
                   DEPENDS ${script} ${lists_of_groups} ${PROJECT_SOURCE_DIR}/kernels/builtin_ops.cc)
add_executable(print_op_index print_op_index.cc)
target_link_libraries(print_op_index PRIVATE thaw_kernels)
target_compile_options(print_op_index PRIVATE -O0)
set_target_properties(print_op_index PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
