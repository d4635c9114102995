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

class Recorder;

inline constexpr std::string_view kCpu = "CPU";
inline constexpr std::string_view kGpu = "GPU";

struct DeviceName {
  bool operator==(const DeviceName&) const = default;

  std::string type;  // As kernels are registered: "CPU" or "GPU".
  int index = 0;
};

std::string ToString(const DeviceName& name);  // "CPU:0"

// Work on a device is ordered, but may be queued. Its failure is then returned by the next
// call that waits, and by each later one until EndRun.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceName& name() const = 0;
  virtual Allocator& allocator() = 0;
  // For the part of a kernel that runs on the host.
  virtual ThreadPool& pool() = 0;
  // As Tensor::device() spells it: null for a device that works in the host's memory.
  Device* memory() { return allocator().device(); }

  // `host` may be changed as soon as this returns.
  virtual Status CopyFromHost(const void* host, void* device, size_t bytes) = 0;
  // Waits for the bytes.
  virtual Status CopyToHost(const void* device, void* host, size_t bytes) = 0;
  // `source` is this device, or another of its type.
  virtual Status CopyFromDevice(Device& source, const void* from, void* to, size_t bytes) = 0;
  virtual Status Zero(void* device, size_t bytes) = 0;

  // Names the node that the following work and memory are for.
  virtual void BeginNode(std::string_view /*name*/) {}
  // Waits only if queued work has still to say whether its inputs were valid.
  virtual Status FinishChecks() { return OkStatus(); }
  virtual Status Synchronize() { return OkStatus(); }
  // Waits, returns the failure of any queued work, and forgets it.
  virtual Status EndRun() { return OkStatus(); }

  // Null where the device cannot record its work and replay it.
  virtual Recorder* recorder() { return nullptr; }
};

// A failure of queued work surfaces during a later node, so it carries the name of its own.
Status BlameNode(Status error, std::string_view name);
std::string BlamedNode(const Status& error);  // Empty for any other error.

// `threads` is as for ThreadPool.
std::unique_ptr<Device> MakeCpuDevice(int threads);

}  // namespace thaw::impl

#endif  // THAW_CORE_DEVICE_H_
