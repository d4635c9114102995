find_package(PkgConfig REQUIRED)
pkg_check_modules(open_mpi QUIET ompi-c)
if(NOT open_mpi_FOUND)
  message(WARNING "Open MPI was not found, so this build cannot train under mpirun")
  return()
endif()

# It is not linked to Open MPI, so that no package of thaw needs that. launch.cc loads both.
add_library(thaw_mpi MODULE module.cc)
target_include_directories(thaw_mpi PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(thaw_mpi SYSTEM PRIVATE ${open_mpi_INCLUDE_DIRS})
target_compile_definitions(thaw_mpi PRIVATE OMPI_SKIP_MPICXX THAW_VERSION="${PROJECT_VERSION}")
thaw_install_module(thaw_mpi)
