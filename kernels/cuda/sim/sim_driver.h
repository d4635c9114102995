// The driver of a simulated GPU. It refuses what CUDA refuses, and some of what CUDA lets pass.
#ifndef THAW_KERNELS_CUDA_SIM_SIM_DRIVER_H_
#define THAW_KERNELS_CUDA_SIM_SIM_DRIVER_H_

#include <map>
#include <memory>

#include "kernels/cuda/driver/driver.h"
#include "kernels/cuda/sim/stream.h"

namespace thaw::impl::gpu::sim {

class SimDriver final : public Driver {
 public:
  ~SimDriver() override;

  DriverStatus Describe(DeviceFacts* facts) override;
  void* native_stream() override { return nullptr; }

  DriverStatus Allocate(size_t bytes, void** block) override;
  DriverStatus Free(void* block) override;
  DriverStatus AllocatePinned(size_t bytes, void** block) override;
  DriverStatus FreePinned(void* block) override;
  void Retire(void* block, size_t used) override;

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
  DriverStatus OrderWithNccl(NcclOrder /*order*/) override { return {}; }  // They are one queue.

 private:
  // As in CUDA, such a call also spoils the capture.
  DriverStatus RefuseWhileCapturing(const char* call);
  DriverStatus OpenLibrary(bool& is_open, void** handle);
  bool IsPinned(const void* first, size_t bytes) const;

  // Work on another GPU may follow this one's events and read its memory.
  const std::shared_ptr<Stream> stream_ = std::make_shared<Stream>();
  std::map<const char*, size_t> pinned_;
  bool is_capture_spoilt_ = false;
  bool has_blas_ = false;
  bool has_dnn_ = false;
  bool has_nccl_ = false;
};

}  // namespace thaw::impl::gpu::sim

#endif  // THAW_KERNELS_CUDA_SIM_SIM_DRIVER_H_
