// Whether a launcher such as mpirun started this process, and the MPI to answer it with.
#ifndef THAW_CORE_RANKS_LAUNCH_H_
#define THAW_CORE_RANKS_LAUNCH_H_

#include "core/ranks/mpi_calls.h"
#include "core/status.h"

namespace thaw::impl {

// How many processes the environment says were launched together. One without a launcher.
int LaunchedRanks();

StatusOr<const MpiCalls*> LoadMpi();

}  // namespace thaw::impl

#endif  // THAW_CORE_RANKS_LAUNCH_H_
