find_package(Protobuf REQUIRED)

file(GLOB messages CONFIGURE_DEPENDS *.proto)
add_library(thaw_proto STATIC)
foreach(file IN LISTS messages)
  cmake_path(GET file STEM name)
  add_custom_command(
    OUTPUT ${name}.pb.cc ${name}.pb.h
    COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR} --cpp_out=${PROJECT_BINARY_DIR}
            ${file}
    DEPENDS ${messages}
    COMMENT "Compiling ${name}.proto")
  target_sources(thaw_proto PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.pb.cc)
endforeach()
# As a system folder, so that neither the compiler nor the linter judges generated code.
target_include_directories(thaw_proto SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(thaw_proto PUBLIC protobuf::libprotobuf)
target_compile_options(thaw_proto PRIVATE -w)
