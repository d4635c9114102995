find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(re2 REQUIRED re2)

thaw_component(diagnosis thaw_export)
# Private, as RE2's compiler flags would not match those of the precompiled header.
target_link_libraries(thaw_diagnosis PRIVATE nlohmann_json::nlohmann_json ${re2_LINK_LIBRARIES}
                      absl::str_format)
target_include_directories(thaw_diagnosis SYSTEM PRIVATE ${re2_INCLUDE_DIRS})
