# The files that find_package(thaw) reads. The component "plugin" is all that a plugin needs.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/thaw)
set(package_files ${PROJECT_BINARY_DIR}/package/thawConfig.cmake
                  ${PROJECT_BINARY_DIR}/package/thawConfigVersion.cmake
                  ${PROJECT_SOURCE_DIR}/cmake/ThawPlugin.cmake)
configure_package_config_file(cmake/thawConfig.cmake.in package/thawConfig.cmake
                              INSTALL_DESTINATION ${package_folder}
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(package/thawConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${package_files} DESTINATION ${package_folder} COMPONENT plugin)
install(DIRECTORY api/include/ TYPE INCLUDE COMPONENT plugin)

# The library's own files, for CMake and for pkg-config. No path in them is absolute.
install(EXPORT thaw NAMESPACE thaw:: FILE thawTargets.cmake DESTINATION ${package_folder})
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/thaw.pc.in package/thaw.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/thaw.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Installs the component "plugin" in the build folder, for plugins that are built against this checkout.
set(THAW_LOCAL_PREFIX ${PROJECT_BINARY_DIR}/installed)
add_custom_target(thaw_local_package ALL
  COMMAND ${CMAKE_COMMAND} -E env --unset=DESTDIR ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR}
          --component plugin --prefix ${THAW_LOCAL_PREFIX} > ${PROJECT_BINARY_DIR}/package/log)
