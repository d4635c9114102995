find_package(PkgConfig REQUIRED)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET GLOBAL re2)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)
find_library(FARMHASH_LIBRARY farmhash REQUIRED)

thaw_component(strings_ops thaw_ragged_ops)
# Private, as RE2's compiler flags would not match those of the precompiled header.
target_link_libraries(thaw_strings_ops PRIVATE ${re2_LINK_LIBRARIES} PkgConfig::utf8proc
                      ${FARMHASH_LIBRARY} absl::str_format)
target_include_directories(thaw_strings_ops SYSTEM PRIVATE ${re2_INCLUDE_DIRS})
