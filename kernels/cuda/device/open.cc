#include "kernels/cuda/device/open.h"

#include <dlfcn.h>

#include <limits>
#include <utility>

#include "core/module_loader.h"
#include "kernels/cuda/device/gpu.h"

namespace thaw::impl::gpu {
namespace {

struct LoadedModule {
  const Module* module = nullptr;
  int gpus = 0;
};

StatusOr<LoadedModule> LoadGpuModule(std::string_view file) {
  THAW_ASSIGN_OR_RETURN(void* entry, LoadOwnModule(file, "ThawGpuModule"));
  LoadedModule loaded{reinterpret_cast<decltype(&ThawGpuModule)>(entry)()};
  if (std::string_view(loaded.module->version) != THAW_VERSION) {
    return FailedPrecondition(file, " is from thaw ", loaded.module->version, ", not ",
                              THAW_VERSION);
  }
  THAW_RETURN_IF_ERROR(ToStatus(loaded.module->count_gpus(&loaded.gpus)));
  return loaded;
}

StatusOr<LoadedModule> LoadCuda() {
  // Looking for the driver first spares a machine without one the loading of the module.
  if (dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) == nullptr) {
    return NotFound("NVIDIA's driver is not installed (", dlerror(), ")");
  }
  return LoadGpuModule("libthaw_cuda.so");
}

StatusOr<LoadedModule> ModuleFor(GpuChoice::Kind kind) {
  if (kind == GpuChoice::Kind::kSimulated) {
    static const auto& simulator = *new StatusOr<LoadedModule>(LoadGpuModule("libthaw_sim.so"));
    if (simulator.ok()) return simulator;
    return Unimplemented("there is no simulated GPU: ", MessageOf(simulator.status()));
  }
  static const auto& cuda = *new StatusOr<LoadedModule>(LoadCuda());
  if (cuda.ok()) return cuda;
  return FailedPrecondition("there is no GPU: ", MessageOf(cuda.status()));
}

}  // namespace

StatusOr<std::vector<std::unique_ptr<Device>>> OpenGpus(const GpuChoice& choice,
                                                        ThreadPool& host_pool) {
  std::vector<std::unique_ptr<Device>> gpus;
  if (choice.kind == GpuChoice::Kind::kNone) return gpus;
  const bool is_optional = choice.kind == GpuChoice::Kind::kAuto;
  const StatusOr<LoadedModule> loaded = ModuleFor(choice.kind);
  if (!loaded.ok() && is_optional) return gpus;
  THAW_RETURN_IF_ERROR(loaded.status());
  const int count = choice.count.value_or(loaded->gpus);
  if (count > loaded->gpus) {
    return FailedPrecondition("asked for ", Count(count, "GPU"), ", but found ", loaded->gpus);
  }
  const int64_t cap = choice.memory_cap.value_or(std::numeric_limits<int64_t>::max());
  for (int index = 0; index < count; ++index) {
    if (choice.only && *choice.only % count != index) continue;
    Driver* driver = nullptr;
    const Status opened = ToStatus(loaded->module->open(index, &driver));
    StatusOr<std::unique_ptr<Gpu>> gpu =
        opened.ok()
            ? MakeGpu(std::unique_ptr<Driver>(driver), choice.only ? 0 : index, cap, host_pool)
            : opened;
    if (gpu.ok()) {
      gpus.push_back(*std::move(gpu));
    } else if (!is_optional) {  // Another process may have the GPU to itself.
      return WithContext(gpu.status(), Cat("cannot open GPU:", index));
    }
  }
  return gpus;
}

}  // namespace thaw::impl::gpu
