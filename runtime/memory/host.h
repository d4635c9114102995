// What a forecast needs from the layers above it.
#ifndef THAW_RUNTIME_MEMORY_HOST_H_
#define THAW_RUNTIME_MEMORY_HOST_H_

#include <memory>
#include <vector>

#include "core/registry.h"
#include "runtime/memory/phantom_device.h"
#include "runtime/session.h"

namespace thaw::impl {

struct MemoryHost {
  std::shared_ptr<const Registry> registry;
  std::vector<DeviceName> gpus;
  SessionOptions options;
  // One that also accepts the loops that array ops and containers leave to a device.
  std::unique_ptr<PhantomDevice> (*make_device)(DeviceName name, ThreadPool& pool) = nullptr;
  // Whether a GPU kernel is the CPU's own, which then never touches a device's elements itself.
  bool (*is_portable)(const KernelDef& kernel) = nullptr;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MEMORY_HOST_H_
