#include "kernels/cuda/hardware/cuda_driver.h"

#include <memory>

#include "kernels/cuda/hardware/probe.h"
#include "kernels/cuda/launch/routine_table.h"

#define THAW_CUDA(function, ...) Call(#function, function, __VA_ARGS__)

namespace thaw::impl::gpu {
namespace {

cudaEvent_t Native(Event event) { return reinterpret_cast<cudaEvent_t>(event); }
cudaGraphExec_t Native(CapturedGraph graph) { return reinterpret_cast<cudaGraphExec_t>(graph); }

// A missing or old driver shows here, with CUDA's own words for it.
DriverStatus CountCudaGpus(int* count) {
  return Checked("cudaGetDeviceCount", cudaGetDeviceCount(count));
}

DriverStatus OpenCudaGpu(int ordinal, Driver** driver) {
  auto opened = std::make_unique<CudaDriver>(ordinal);
  const DriverStatus status = opened->Start();
  if (status.ok()) *driver = opened.release();
  return status;
}

}  // namespace

DriverStatus Checked(const char* call, cudaError_t status) {
  if (status == cudaSuccess) return {};
  cudaGetLastError();  // Or the next launch would report it again.
  return {call, cudaGetErrorString(status), status == cudaErrorMemoryAllocation};
}

DriverStatus CudaDriver::Start() {
  DriverStatus status = THAW_CUDA(cudaGetDeviceProperties, &properties_, ordinal_);
  if (status.ok()) status = Checked("loading thaw's device code", ProbeDeviceCode());
  if (status.ok()) status = THAW_CUDA(cudaStreamCreateWithFlags, &stream_, cudaStreamNonBlocking);
  return status;
}

CudaDriver::~CudaDriver() {
  if (stream_ == nullptr) return;
  static_cast<void>(WaitForStream());
  nccl_.Close();
  dnn_.Close();
  blas_.Close();
  static_cast<void>(THAW_CUDA(cudaStreamDestroy, stream_));
}

DriverStatus CudaDriver::Describe(DeviceFacts* facts) {
  facts->model = properties_.name;
  facts->multiprocessors = properties_.multiProcessorCount;
  return THAW_CUDA(cudaMemGetInfo, &facts->free_bytes, &facts->total_bytes);
}

void* CudaDriver::native_stream() { return Select().ok() ? stream_ : nullptr; }

DriverStatus CudaDriver::Allocate(size_t bytes, void** block) {
  return THAW_CUDA(cudaMalloc, block, bytes);
}

// cudaFree only may wait for queued work.
DriverStatus CudaDriver::Free(void* block) {
  const DriverStatus waited = WaitForStream();
  const DriverStatus freed = THAW_CUDA(cudaFree, block);
  return waited.ok() ? freed : waited;
}

DriverStatus CudaDriver::AllocatePinned(size_t bytes, void** block) {
  return THAW_CUDA(cudaHostAlloc, block, bytes, cudaHostAllocDefault);
}

DriverStatus CudaDriver::FreePinned(void* block) {
  const DriverStatus waited = WaitForStream();
  const DriverStatus freed = THAW_CUDA(cudaFreeHost, block);
  return waited.ok() ? freed : waited;
}

DriverStatus CudaDriver::Copy(CopyKind kind, const void* from, void* to, size_t bytes) {
  cudaMemcpyKind direction = cudaMemcpyDeviceToDevice;
  if (kind == CopyKind::kFromPinned) direction = cudaMemcpyHostToDevice;
  if (kind == CopyKind::kToPinned) direction = cudaMemcpyDeviceToHost;
  return THAW_CUDA(cudaMemcpyAsync, to, from, bytes, direction, stream_);
}

DriverStatus CudaDriver::CopyFromPeer(Driver& peer, const void* from, void* to, size_t bytes) {
  const int source = static_cast<CudaDriver&>(peer).ordinal_;
  const uint64_t bit = uint64_t{1} << (source % 64);
  if (const std::lock_guard lock(peers_mutex_); (peers_tried_ & bit) == 0) {
    peers_tried_ |= bit;
    // Where this is refused, or another session has done it, the copy still works.
    static_cast<void>(THAW_CUDA(cudaDeviceEnablePeerAccess, source, 0U));
  }
  return THAW_CUDA(cudaMemcpyPeerAsync, to, ordinal_, from, source, bytes, stream_);
}

DriverStatus CudaDriver::SetBytes(void* to, uint8_t value, size_t bytes) {
  return THAW_CUDA(cudaMemsetAsync, to, value, bytes, stream_);
}

DriverStatus CudaDriver::Launch(const char* routine, const void* args, size_t args_bytes) {
  const DriverStatus selected = Select();
  return selected.ok() ? RoutineTable::Launch(routine, args, args_bytes, stream_) : selected;
}

DriverStatus CudaDriver::LaunchOnHost(void (*function)(void*), void* argument) {
  return THAW_CUDA(cudaLaunchHostFunc, stream_, function, argument);
}

DriverStatus CudaDriver::CreateEvent(Event* event) {
  cudaEvent_t created = nullptr;
  const DriverStatus status = THAW_CUDA(cudaEventCreateWithFlags, &created, cudaEventDisableTiming);
  *event = reinterpret_cast<Event>(created);
  return status;
}

DriverStatus CudaDriver::DestroyEvent(Event event) {
  return THAW_CUDA(cudaEventDestroy, Native(event));
}

DriverStatus CudaDriver::RecordEvent(Event event) {
  return THAW_CUDA(cudaEventRecord, Native(event), stream_);
}

DriverStatus CudaDriver::FollowEvent(Event event) {
  return THAW_CUDA(cudaStreamWaitEvent, stream_, Native(event), cudaEventWaitDefault);
}

DriverStatus CudaDriver::WaitForEvent(Event event) {
  return THAW_CUDA(cudaEventSynchronize, Native(event));
}

DriverStatus CudaDriver::WaitForStream() { return THAW_CUDA(cudaStreamSynchronize, stream_); }

// Other threads, and so other sessions, stay free to allocate.
DriverStatus CudaDriver::BeginCapture() {
  return THAW_CUDA(cudaStreamBeginCapture, stream_, cudaStreamCaptureModeThreadLocal);
}

DriverStatus CudaDriver::EndCapture(CapturedGraph* graph) {
  cudaGraph_t captured = nullptr;
  DriverStatus status = THAW_CUDA(cudaStreamEndCapture, stream_, &captured);
  if (!status.ok()) return status;
  cudaGraphExec_t runnable = nullptr;
  status = THAW_CUDA(cudaGraphInstantiateWithFlags, &runnable, captured, 0ULL);
  *graph = reinterpret_cast<CapturedGraph>(runnable);
  const DriverStatus destroyed = THAW_CUDA(cudaGraphDestroy, captured);
  return status.ok() ? destroyed : status;
}

DriverStatus CudaDriver::LaunchGraph(CapturedGraph graph) {
  return THAW_CUDA(cudaGraphLaunch, Native(graph), stream_);
}

DriverStatus CudaDriver::DestroyGraph(CapturedGraph graph) {
  return THAW_CUDA(cudaGraphExecDestroy, Native(graph));
}

DriverStatus CudaDriver::OpenBlas(const BlasApi** api, void** handle) {
  const std::lock_guard lock(libraries_mutex_);
  const DriverStatus selected = Select();
  return selected.ok() ? blas_.Open(stream_, api, handle) : selected;
}

DriverStatus CudaDriver::OpenDnn(const DnnApi** api, void** handle) {
  const std::lock_guard lock(libraries_mutex_);
  const DriverStatus selected = Select();
  return selected.ok() ? dnn_.Open(stream_, api, handle) : selected;
}

DriverStatus CudaDriver::OpenNccl(const NcclApi** api, void** stream) {
  const std::lock_guard lock(libraries_mutex_);
  const DriverStatus selected = Select();
  return selected.ok() ? nccl_.Open(api, stream) : selected;
}

DriverStatus CudaDriver::OrderWithNccl(NcclOrder order) {
  const DriverStatus selected = Select();
  return selected.ok() ? nccl_.Order(stream_, order) : selected;
}

}  // namespace thaw::impl::gpu

const thaw::impl::gpu::Module* ThawGpuModule() {
  using namespace thaw::impl::gpu;
  static constexpr Module kModule{THAW_VERSION, CountCudaGpus, OpenCudaGpu};
  return &kModule;
}
