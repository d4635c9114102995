find_package(PkgConfig REQUIRED)
pkg_check_modules(re2 REQUIRED re2)

thaw_component(conversion thaw_runtime thaw_formats)
# Private, as RE2's compiler flags would not match those of the precompiled header.
target_link_libraries(thaw_conversion PRIVATE ${re2_LINK_LIBRARIES})
target_include_directories(thaw_conversion SYSTEM PRIVATE ${re2_INCLUDE_DIRS})
