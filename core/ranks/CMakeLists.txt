thaw_component(ranks thaw_core)
target_link_libraries(thaw_ranks PRIVATE ${CMAKE_DL_LIBS})
set_source_files_properties(launch.cc PROPERTIES COMPILE_DEFINITIONS THAW_VERSION="${PROJECT_VERSION}")

if(THAW_MPI AND NOT THAW_MODELS AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(mpi)
endif()
