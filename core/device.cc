#include "core/device.h"

#include <cstring>

namespace thaw::impl {
namespace {

constexpr char kBlameKey[] = "thaw/node";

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
  Status CopyFromDevice(Device& /*source*/, const void* from, void* to, size_t bytes) override {
    return CopyFromHost(from, to, bytes);
  }
  Status Zero(void* device, size_t bytes) override {
    std::memset(device, 0, bytes);
    return OkStatus();
  }

 private:
  DeviceName name_{std::string(kCpu), 0};
  ThreadPool pool_;
};

}  // namespace

std::string ToString(const DeviceName& name) { return Cat(name.type, ":", name.index); }

Status BlameNode(Status error, std::string_view name) {
  error.SetPayload(kBlameKey, absl::Cord(std::string(name)));
  return error;
}

std::string BlamedNode(const Status& error) {
  return std::string(error.GetPayload(kBlameKey).value_or(absl::Cord()));
}

std::unique_ptr<Device> MakeCpuDevice(int threads) { return std::make_unique<CpuDevice>(threads); }

}  // namespace thaw::impl
