#include "core/ranks/launch.h"

#include <dlfcn.h>

#include <cstdlib>
#include <string_view>

#include "absl/strings/numbers.h"
#include "core/module_loader.h"

namespace thaw::impl {

int LaunchedRanks() {
  // Without a process manager, the tasks of a Slurm step are independent programs.
  const bool is_managed = std::getenv("PMIX_RANK") != nullptr;
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* text = std::getenv(name);
    int count = 0;
    if (text != nullptr && absl::SimpleAtoi(text, &count) && count >= 1 &&
        (is_managed || !std::string_view(name).starts_with("SLURM"))) {
      return count;
    }
  }
  return 1;
}

StatusOr<const MpiCalls*> LoadMpi() {
  // The name is that of Open MPI 3 to 5. Its own plugins need it to be global too.
  if (dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL) == nullptr) {
    return FailedPrecondition("training on several ranks needs Open MPI (", dlerror(),
                              "); on Debian and Ubuntu, install openmpi-bin");
  }
  const StatusOr<void*> entry = LoadOwnModule("libthaw_mpi.so", "ThawMpiModule");
  THAW_RETURN_IF_ERROR(WithContext(entry.status(), "cannot train on several ranks"));
  const MpiCalls* calls = reinterpret_cast<decltype(&ThawMpiModule)>(*entry)();
  if (std::string_view(calls->version) == THAW_VERSION) return calls;
  return FailedPrecondition("libthaw_mpi.so is from thaw ", calls->version, ", not ", THAW_VERSION);
}

}  // namespace thaw::impl
