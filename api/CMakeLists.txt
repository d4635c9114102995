add_subdirectory(internal)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(thaw SHARED ${sources})
add_library(thaw::thaw ALIAS thaw)
target_include_directories(thaw PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(thaw INTERFACE cxx_std_17)
target_compile_definitions(thaw PRIVATE THAW_VERSION="${PROJECT_VERSION}")
target_link_libraries(thaw PRIVATE thaw_wiring)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(thaw PRIVATE LINKER:--no-undefined LINKER:--version-script=${exports})
set_target_properties(thaw PROPERTIES LINK_DEPENDS ${exports}
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

install(TARGETS thaw EXPORT thaw INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
