// A place where kernels run and tensors live.
#ifndef THAW_CORE_DEVICE_H_
#define THAW_CORE_DEVICE_H_

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "core/allocator.h"
#include "core/status.h"
#include "core/thread_pool.h"

namespace thaw::impl {

inline constexpr std::string_view kCpu = "CPU";

struct DeviceName {
  bool operator==(const DeviceName&) const = default;

  std::string type;  // As kernels are registered: "CPU" or "GPU".
  int index = 0;
};

std::string ToString(const DeviceName& name);  // "CPU:0"

// Work on a device is ordered, but may be queued: only Synchronize waits for it.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceName& name() const = 0;
  virtual Allocator& allocator() = 0;
  // For the part of a kernel that runs on the host.
  virtual ThreadPool& pool() = 0;

  virtual Status CopyFromHost(const void* host, void* device, size_t bytes) = 0;
  virtual Status CopyToHost(const void* device, void* host, size_t bytes) = 0;
  virtual Status Synchronize() = 0;
};

// `threads` is as for ThreadPool.
std::unique_ptr<Device> MakeCpuDevice(int threads);

}  // namespace thaw::impl

#endif  // THAW_CORE_DEVICE_H_
