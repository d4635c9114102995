#include "kernels/cuda/device/gpu.h"

#include <map>
#include <typeindex>
#include <utility>

#include "kernels/cuda/containers/container_gpu.h"
#include "kernels/cuda/device/deferred_checks.h"
#include "kernels/cuda/device/pool.h"
#include "kernels/cuda/device/recorder.h"
#include "kernels/cuda/device/staging.h"

namespace thaw::impl::gpu {
namespace {

class DrivenGpu final : public ContainerGpu {
 public:
  DrivenGpu(std::unique_ptr<Driver> driver, int index, size_t memory_cap, ThreadPool& host_pool)
      : driver_(std::move(driver)),
        name_{std::string(kGpu), index},
        host_pool_(host_pool),
        pool_(*this, *driver_, memory_cap),
        staging_(*driver_),
        checks_(pool_, staging_),
        recorder_(*driver_, pool_, checks_) {}

  ~DrivenGpu() override {
    static_cast<void>(driver_->WaitForStream());  // Queued work may use what the companions hold.
    if (progress_ != nullptr) static_cast<void>(driver_->DestroyEvent(progress_));
  }

  Status Start() {
    THAW_RETURN_IF_ERROR(ToStatus(driver_->Describe(&facts_)));
    return ToStatus(driver_->CreateEvent(&progress_));
  }

  const DeviceName& name() const override { return name_; }
  Allocator& allocator() override { return pool_; }
  ThreadPool& pool() override { return host_pool_; }
  Recorder* recorder() override { return &recorder_; }
  Driver& driver() override { return *driver_; }
  int multiprocessors() const override { return facts_.multiprocessors; }

  Status CopyFromHost(const void* host, void* device, size_t bytes) override {
    if (recorder_.is_capturing()) return recorder_.Upload(host, device, bytes);
    recorder_.NoteCrossing(bytes);
    return staging_.Upload(host, device, bytes);
  }

  // What a failed check has touched must not reach the host.
  Status CopyToHost(const void* device, void* host, size_t bytes) override {
    if (recorder_.is_capturing()) return GpuRecorder::RefuseToWait();
    recorder_.NoteCrossing(bytes);
    THAW_RETURN_IF_ERROR(checks_.Finish());
    return staging_.Download(device, host, bytes);
  }

  Status CopyFromDevice(Device& source, const void* from, void* to, size_t bytes) override {
    if (&source == this) return ToStatus(driver_->Copy(CopyKind::kWithinDevice, from, to, bytes));
    auto& peer = static_cast<DrivenGpu&>(source);
    THAW_RETURN_IF_ERROR(peer.FinishChecks());
    THAW_RETURN_IF_ERROR(Follow(peer));
    THAW_RETURN_IF_ERROR(ToStatus(driver_->CopyFromPeer(*peer.driver_, from, to, bytes)));
    return peer.Follow(*this);  // Its pool may hand the source to its next launch.
  }

  Status Zero(void* device, size_t bytes) override {
    return ToStatus(driver_->SetBytes(device, 0, bytes));
  }

  void BeginNode(std::string_view name) override {
    node_ = name;
    pool_.SetOwner(name);
    recorder_.NoteNode();
  }

  Fault DeferCheck(std::vector<Tensor> evidence, Explanation explain) override {
    return checks_.Add(node_, std::move(evidence), std::move(explain));
  }

  Status FinishChecks() override {
    return recorder_.is_capturing() ? recorder_.FinishChecks() : checks_.Finish();
  }

  Status Synchronize() override {
    if (recorder_.is_capturing()) return GpuRecorder::RefuseToWait();
    Status status = checks_.Finish();
    status.Update(ToStatus(driver_->WaitForStream()));
    return status;
  }

  Status EndRun() override {
    Status status = Synchronize();
    checks_.Reset();
    return status;
  }

 private:
  // Holds this GPU's later work back until the other's work so far is done.
  Status Follow(DrivenGpu& other) {
    THAW_RETURN_IF_ERROR(ToStatus(other.driver_->RecordEvent(other.progress_)));
    return ToStatus(driver_->FollowEvent(other.progress_));
  }

  std::shared_ptr<void>& FindCompanion(const std::type_info& type) override {
    return companions_[type];
  }

  const std::unique_ptr<Driver> driver_;
  const DeviceName name_;
  ThreadPool& host_pool_;
  DeviceFacts facts_;
  Event progress_ = nullptr;
  std::string node_;
  Pool pool_;
  Staging staging_;
  DeferredChecks checks_;
  GpuRecorder recorder_;
  std::map<std::type_index, std::shared_ptr<void>> companions_;
};

}  // namespace

StatusOr<std::unique_ptr<Gpu>> MakeGpu(std::unique_ptr<Driver> driver, int index, size_t memory_cap,
                                       ThreadPool& host_pool) {
  auto gpu = std::make_unique<DrivenGpu>(std::move(driver), index, memory_cap, host_pool);
  THAW_RETURN_IF_ERROR(gpu->Start());
  return gpu;
}

}  // namespace thaw::impl::gpu
