#ifndef THAW_KERNELS_CUDA_DEVICE_RECORDER_H_
#define THAW_KERNELS_CUDA_DEVICE_RECORDER_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/cuda/device/deferred_checks.h"
#include "kernels/cuda/device/recording.h"

namespace thaw::impl::gpu {

class GpuRecorder final : public Recorder {
 public:
  GpuRecorder(Driver& driver, Pool& pool, DeferredChecks& checks);
  ~GpuRecorder() override { DropAll(); }

  bool BeginRehearsal() override;
  std::optional<size_t> EndRehearsal() override;
  Status BeginCapture(size_t crossing_bytes) override;
  Tensor AddInput(const Tensor& on_host) override;
  void AddOutput(const Tensor& on_device) override;
  StatusOr<std::shared_ptr<Recording>> EndCapture(Status run) override;

  // The GPU tells of these at all times.
  void NoteNode() { ++nodes_; }
  void NoteCrossing(size_t bytes);

  // During a capture, the next three take the place of the GPU's own.
  bool is_capturing() const { return captured_ != nullptr; }
  Status Upload(const void* host, void* device, size_t bytes);
  Status FinishChecks();
  static Status RefuseToWait();

 private:
  // The next part of the recording's pinned block.
  StatusOr<void*> ClaimPinned(size_t bytes);
  StatusOr<void*> Download(const Tensor& tensor);
  Status CloseChecks();
  Status EndGraph(CapturedGraph& graph);
  void MakeRoomForAnother();
  bool DropAll();  // False where there was none.

  Driver& driver_;
  Pool& pool_;
  DeferredChecks& checks_;
  std::vector<std::shared_ptr<GpuRecording>> recordings_;

  int64_t nodes_ = 0;
  size_t crossing_bytes_ = 0;

  std::shared_ptr<GpuRecording> captured_;
  size_t pinned_bytes_ = 0;
  size_t claimed_bytes_ = 0;
  bool is_graph_open_ = false;
  bool may_have_written_ = false;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DEVICE_RECORDER_H_
