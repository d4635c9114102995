# The command's code is linked into libthaw, and the program only calls it. That saves a third
# link and a third copy of the kernels, and keeps thaw::impl unexported.
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

thaw_component(tools thaw_wiring absl::str_format CLI11::CLI11 nlohmann_json::nlohmann_json)
target_include_directories(thaw_tools PRIVATE ${PROJECT_SOURCE_DIR}/api/include)
set_property(SOURCE command_main.cc APPEND PROPERTY
             COMPILE_DEFINITIONS THAW_VERSION="${PROJECT_VERSION}")
target_link_libraries(thaw PRIVATE thaw_tools)
target_link_options(thaw PRIVATE LINKER:--undefined=ThawCommandMain)

add_executable(thaw_command program/main.cc)
target_include_directories(thaw_command PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(thaw_command PRIVATE thaw)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(thaw_command PROPERTIES OUTPUT_NAME thaw INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS thaw_command)
