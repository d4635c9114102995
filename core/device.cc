#include "core/device.h"

#include <cstring>

namespace thaw::impl {
namespace {

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(int threads) : pool_(threads) {}

  const DeviceName& name() const override { return name_; }
  Allocator& allocator() override { return HostAllocator(); }
  ThreadPool& pool() override { return pool_; }

  Status CopyFromHost(const void* host, void* device, size_t bytes) override {
    std::memcpy(device, host, bytes);
    return OkStatus();
  }
  Status CopyToHost(const void* device, void* host, size_t bytes) override {
    std::memcpy(host, device, bytes);
    return OkStatus();
  }
  Status Synchronize() override { return OkStatus(); }

 private:
  DeviceName name_{std::string(kCpu), 0};
  ThreadPool pool_;
};

}  // namespace

std::string ToString(const DeviceName& name) { return Cat(name.type, ":", name.index); }

std::unique_ptr<Device> MakeCpuDevice(int threads) { return std::make_unique<CpuDevice>(threads); }

}  // namespace thaw::impl
