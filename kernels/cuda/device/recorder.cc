#include "kernels/cuda/device/recorder.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/cuda/device/check.h"

namespace thaw::impl::gpu {
namespace {

size_t PinnedRoomFor(size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

}  // namespace

GpuRecorder::GpuRecorder(Driver& driver, Pool& pool, DeferredChecks& checks)
    : driver_(driver), pool_(pool), checks_(checks) {
  pool.OnShortage([this] { return DropAll(); });
}

void GpuRecorder::NoteCrossing(size_t bytes) { crossing_bytes_ += PinnedRoomFor(bytes); }

bool GpuRecorder::BeginRehearsal() {
  // Those of plans that are gone.
  std::erase_if(recordings_, [](const auto& recording) { return recording.use_count() == 1; });
  if (!pool_.HasRoomToSpare()) return false;
  pool_.BeginWatch(/*may_grow=*/true);
  nodes_ = 0;
  crossing_bytes_ = 0;
  return true;
}

std::optional<size_t> GpuRecorder::EndRehearsal() {
  // A loop is unrolled into the graph, and pinned memory is taken from the whole machine.
  constexpr int64_t kMostNodes = 50'000;
  constexpr size_t kMostPinnedBytes = size_t{64} << 20;
  pool_.EndWatch();
  if (nodes_ > kMostNodes || crossing_bytes_ > kMostPinnedBytes) return std::nullopt;
  return crossing_bytes_;
}

Status GpuRecorder::BeginCapture(size_t crossing_bytes) {
  MakeRoomForAnother();
  auto recording = std::make_shared<GpuRecording>(driver_, pool_);
  pinned_bytes_ = crossing_bytes + kAlignment;  // And the verdict.
  THAW_RETURN_IF_ERROR(ToStatus(driver_.AllocatePinned(pinned_bytes_, &recording->pinned)));
  THAW_RETURN_IF_ERROR(ToStatus(driver_.BeginCapture()));
  pool_.BeginWatch(/*may_grow=*/false);
  captured_ = std::move(recording);
  claimed_bytes_ = 0;
  is_graph_open_ = true;
  may_have_written_ = false;
  return OkStatus();
}

StatusOr<void*> GpuRecorder::ClaimPinned(size_t bytes) {
  if (PinnedRoomFor(bytes) > pinned_bytes_ - claimed_bytes_) {
    return FailedPrecondition("the run copies more than its rehearsal did");
  }
  const size_t start = std::exchange(claimed_bytes_, claimed_bytes_ + PinnedRoomFor(bytes));
  return static_cast<char*>(captured_->pinned) + start;
}

Status GpuRecorder::Upload(const void* host, void* device, size_t bytes) {
  THAW_ASSIGN_OR_RETURN(void* pinned, ClaimPinned(bytes));
  std::memcpy(pinned, host, bytes);
  return ToStatus(driver_.Copy(CopyKind::kFromPinned, pinned, device, bytes));
}

StatusOr<void*> GpuRecorder::Download(const Tensor& tensor) {
  THAW_ASSIGN_OR_RETURN(void* pinned, ClaimPinned(tensor.bytes()));
  THAW_RETURN_IF_ERROR(
      ToStatus(driver_.Copy(CopyKind::kToPinned, tensor.data<void>(), pinned, tensor.bytes())));
  return pinned;
}

Tensor GpuRecorder::AddInput(const Tensor& on_host) {
  captured_->inputs.push_back(static_cast<char*>(captured_->pinned) + claimed_bytes_);
  return on_host.On(pool_.device());
}

void GpuRecorder::AddOutput(const Tensor& on_device) {
  const StatusOr<void*> pinned = Download(on_device);
  ThrowIfFailed(pinned.status());
  captured_->outputs.push_back(*pinned);
}

Status GpuRecorder::RefuseToWait() {
  return FailedPrecondition("a run that waits for the GPU cannot be recorded");
}

// The first time, the graph can be cut in two. A check that failed after a write could not be
// explained by running again.
Status GpuRecorder::CloseChecks() {
  const bool may_have_written = std::exchange(may_have_written_, true);
  Tensor verdict = checks_.TakeUnfinished();
  if (!verdict.has_value()) return OkStatus();
  if (may_have_written) return RefuseToWait();
  THAW_ASSIGN_OR_RETURN(captured_->verdict, Download(verdict));
  verdict.Reset();
  return EndGraph(captured_->checked_part);
}

// The executor asks for this before each write.
Status GpuRecorder::FinishChecks() {
  THAW_RETURN_IF_ERROR(CloseChecks());
  if (!is_graph_open_) THAW_RETURN_IF_ERROR(ToStatus(driver_.BeginCapture()));
  is_graph_open_ = true;
  return OkStatus();
}

Status GpuRecorder::EndGraph(CapturedGraph& graph) {
  is_graph_open_ = false;
  return ToStatus(driver_.EndCapture(&graph));
}

StatusOr<std::shared_ptr<Recording>> GpuRecorder::EndCapture(Status run) {
  if (run.ok()) run = CloseChecks();
  checks_.TakeUnfinished();
  if (is_graph_open_) run.Update(EndGraph(captured_->rest));
  const std::shared_ptr<GpuRecording> recording = std::move(captured_);
  recording->memory = pool_.EndWatchAndReserve("(recorded runs)");
  THAW_RETURN_IF_ERROR(run);
  return recordings_.emplace_back(recording);
}

void GpuRecorder::MakeRoomForAnother() {
  constexpr size_t kMostRecordings = 16;
  std::erase_if(recordings_, [](const auto& recording) { return recording.use_count() == 1; });
  if (recordings_.size() < kMostRecordings) return;
  const auto idlest = std::ranges::min_element(recordings_, {}, &GpuRecording::plays);
  (*idlest)->Drop();
  recordings_.erase(idlest);
}

bool GpuRecorder::DropAll() {
  for (const auto& recording : recordings_) recording->Drop();
  return !std::exchange(recordings_, {}).empty();
}

}  // namespace thaw::impl::gpu
