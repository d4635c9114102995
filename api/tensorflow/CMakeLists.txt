# TensorFlow's C API. The library and its headers have folders of their own, so that only a
# program that asks for them gets them in place of TensorFlow's.

set(folder thaw/tensorflow)
set(built ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${folder})
set(installed ${CMAKE_INSTALL_LIBDIR}/${folder})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(thaw_tensorflow SHARED ${sources})
target_precompile_headers(thaw_tensorflow REUSE_FROM thaw_common_headers)
target_include_directories(thaw_tensorflow SYSTEM PRIVATE include)
target_link_libraries(thaw_tensorflow PRIVATE thaw_wiring thaw_proto ${CMAKE_DL_LIBS})
target_link_options(thaw_tensorflow PRIVATE LINKER:--no-undefined LINKER:--version-script=${exports})
# With $ORIGIN the library can find its other names, for the plugins that were linked to them.
set_target_properties(thaw_tensorflow PROPERTIES
                      OUTPUT_NAME tensorflow SOVERSION 2 DEFINE_SYMBOL "" LINK_DEPENDS ${exports}
                      LIBRARY_OUTPUT_DIRECTORY ${built} BUILD_RPATH $ORIGIN INSTALL_RPATH $ORIGIN)
install(TARGETS thaw_tensorflow LIBRARY DESTINATION ${installed})
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${folder})

file(MAKE_DIRECTORY ${built})
function(link_beside_tensorflow target name)
  file(CREATE_LINK ${target} ${built}/${name} SYMBOLIC)
  install(FILES ${built}/${name} DESTINATION ${installed})
endfunction()
foreach(name framework.so framework.so.2 cc.so cc.so.2)
  link_beside_tensorflow(libtensorflow.so.2 libtensorflow_${name})
endforeach()
# A binary looks for GPU modules beside itself.
foreach(module thaw_cuda thaw_sim)
  if(TARGET ${module})
    link_beside_tensorflow(../../lib${module}.so lib${module}.so)
  endif()
endforeach()
