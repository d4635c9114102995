find_package(PkgConfig REQUIRED)
find_package(Snappy REQUIRED GLOBAL)
# Debian's CMake file for libzip asks for programs that are in other packages.
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET GLOBAL libzip)

thaw_component(io thaw_core)
target_link_libraries(thaw_io PRIVATE thaw_proto PkgConfig::libzip Snappy::snappy)
