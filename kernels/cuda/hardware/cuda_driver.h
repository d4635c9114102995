// The driver over the CUDA runtime.
#ifndef THAW_KERNELS_CUDA_HARDWARE_CUDA_DRIVER_H_
#define THAW_KERNELS_CUDA_HARDWARE_CUDA_DRIVER_H_

#include <cuda_runtime_api.h>

#include <mutex>

#include "kernels/cuda/driver/driver.h"
#include "kernels/cuda/hardware/libraries.h"

namespace thaw::impl::gpu {

DriverStatus Checked(const char* call, cudaError_t status);

class CudaDriver final : public Driver {
 public:
  explicit CudaDriver(int ordinal) : ordinal_(ordinal) {}
  ~CudaDriver() override;

  DriverStatus Describe(DeviceFacts* facts) override;
  void* native_stream() override;

  DriverStatus Allocate(size_t bytes, void** block) override;
  DriverStatus Free(void* block) override;
  DriverStatus AllocatePinned(size_t bytes, void** block) override;
  DriverStatus FreePinned(void* block) override;

  DriverStatus Copy(CopyKind kind, const void* from, void* to, size_t bytes) override;
  DriverStatus CopyFromPeer(Driver& peer, const void* from, void* to, size_t bytes) override;
  DriverStatus SetBytes(void* to, uint8_t value, size_t bytes) override;
  DriverStatus Launch(const char* routine, const void* args, size_t args_bytes) override;
  DriverStatus LaunchOnHost(void (*function)(void*), void* argument) override;

  DriverStatus CreateEvent(Event* event) override;
  DriverStatus DestroyEvent(Event event) override;
  DriverStatus RecordEvent(Event event) override;
  DriverStatus FollowEvent(Event event) override;
  DriverStatus WaitForEvent(Event event) override;
  DriverStatus WaitForStream() override;

  DriverStatus BeginCapture() override;
  DriverStatus EndCapture(CapturedGraph* graph) override;
  DriverStatus LaunchGraph(CapturedGraph graph) override;
  DriverStatus DestroyGraph(CapturedGraph graph) override;

  DriverStatus OpenBlas(const BlasApi** api, void** handle) override;
  DriverStatus OpenDnn(const DnnApi** api, void** handle) override;
  DriverStatus OpenNccl(const NcclApi** api, void** stream) override;
  DriverStatus OrderWithNccl(NcclOrder order) override;

  // Makes the stream, and sees that this build has code for the GPU.
  DriverStatus Start();

 private:
  // Makes a runtime call with this GPU as the thread's current one.
  template <typename... Params, typename... Args>
  DriverStatus Call(const char* name, cudaError_t (*function)(Params...), Args... args) {
    const DriverStatus selected = Select();
    return selected.ok() ? Checked(name, function(args...)) : selected;
  }
  DriverStatus Select() const { return Checked("cudaSetDevice", cudaSetDevice(ordinal_)); }

  const int ordinal_;
  cudaDeviceProp properties_{};
  cudaStream_t stream_ = nullptr;
  std::mutex libraries_mutex_;
  BlasSession blas_;
  DnnSession dnn_;
  NcclSession nccl_;
  std::mutex peers_mutex_;
  uint64_t peers_tried_ = 0;  // A bit for each ordinal.
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_HARDWARE_CUDA_DRIVER_H_
