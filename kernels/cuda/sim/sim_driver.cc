#include "kernels/cuda/sim/sim_driver.h"

#include <cstdlib>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "kernels/cuda/launch/routine_table.h"
#include "kernels/cuda/sim/blas.h"
#include "kernels/cuda/sim/dnn.h"
#include "kernels/cuda/sim/nccl.h"

namespace thaw::impl::gpu {

struct OpaqueEvent {
  std::weak_ptr<sim::Stream> stream;  // The one that recorded it last.
  uint64_t position = 0;
};

struct OpaqueGraph {
  std::shared_ptr<const std::vector<sim::Stream::Work>> work;
};

namespace sim {
namespace {

constexpr char kOutsideMemory[] = "the range is not within one block of the right kind of memory";

DriverStatus FailureOf(Stream& stream) {
  thread_local std::string failure;
  failure = stream.TakeFailure();
  return {"work on the simulated GPU", failure.empty() ? nullptr : failure.c_str()};
}

DriverStatus CountSimulatedGpus(int* count) {
  *count = std::numeric_limits<int>::max();
  return {};
}

DriverStatus OpenSimulatedGpu(int /*ordinal*/, Driver** driver) {
  *driver = new SimDriver;
  return {};
}

}  // namespace

SimDriver::~SimDriver() {
  const auto lock = LockSimulator();
  stream_->RunUpTo(stream_->position());
}

DriverStatus SimDriver::RefuseWhileCapturing(const char* call) {
  if (!stream_->capture) return {};
  is_capture_spoilt_ = true;
  return {call, "it is not permitted while the stream is capturing"};
}

bool SimDriver::IsPinned(const void* first, size_t bytes) const {
  const char* start = static_cast<const char*>(first);
  const auto after = pinned_.upper_bound(start);
  return after != pinned_.begin() &&
         start + bytes <= std::prev(after)->first + std::prev(after)->second;
}

DriverStatus SimDriver::Describe(DeviceFacts* facts) {
  constexpr int kMultiprocessors = 4;  // Few, so that small tests reach the loops over a grid.
  const auto lock = LockSimulator();
  const Memory& memory = stream_->memory();
  *facts = {"simulated GPU", memory.total_bytes(), memory.free_bytes(), kMultiprocessors};
  return {};
}

DriverStatus SimDriver::Allocate(size_t bytes, void** block) {
  const auto lock = LockSimulator();
  if (const DriverStatus refusal = RefuseWhileCapturing("allocating"); !refusal.ok())
    return refusal;
  *block = stream_->memory().Allocate(bytes);
  return *block != nullptr ? DriverStatus() : DriverStatus{"allocating", "out of memory", true};
}

DriverStatus SimDriver::Free(void* block) {
  const auto lock = LockSimulator();
  if (const DriverStatus refusal = RefuseWhileCapturing("freeing"); !refusal.ok()) return refusal;
  stream_->RunUpTo(stream_->position());
  return {"freeing", stream_->memory().Free(block) ? nullptr : kOutsideMemory};
}

DriverStatus SimDriver::AllocatePinned(size_t bytes, void** block) {
  const auto lock = LockSimulator();
  if (const DriverStatus refusal = RefuseWhileCapturing("pinning"); !refusal.ok()) return refusal;
  *block = std::malloc(bytes);
  if (*block == nullptr) return {"pinning", "out of memory", true};
  pinned_[static_cast<char*>(*block)] = bytes;
  return {};
}

DriverStatus SimDriver::FreePinned(void* block) {
  const auto lock = LockSimulator();
  if (const DriverStatus refusal = RefuseWhileCapturing("unpinning"); !refusal.ok()) return refusal;
  stream_->RunUpTo(stream_->position());
  if (pinned_.erase(static_cast<char*>(block)) == 0) return {"unpinning", kOutsideMemory};
  std::free(block);
  return {};
}

void SimDriver::Retire(void* block, size_t used) {
  stream_->Enqueue([&memory = stream_->memory(), block, used] {
    if (!memory.Retire(block, used)) throw std::runtime_error("a kernel wrote outside its tensor");
  });
}

DriverStatus SimDriver::Copy(CopyKind kind, const void* from, void* to, size_t bytes) {
  const auto lock = LockSimulator();
  if (!(kind == CopyKind::kFromPinned ? IsPinned(from, bytes) : stream_->Holds(from, bytes)) ||
      !(kind == CopyKind::kToPinned ? IsPinned(to, bytes) : stream_->Holds(to, bytes))) {
    return {"copying", kOutsideMemory};
  }
  const auto [low, high] =
      std::minmax({static_cast<const char*>(from), static_cast<const char*>(to)});
  if (low + bytes > high) return {"copying", "the two ranges overlap"};
  stream_->Enqueue([=] { std::memcpy(to, from, bytes); });
  return {};
}

DriverStatus SimDriver::CopyFromPeer(Driver& peer, const void* from, void* to, size_t bytes) {
  const std::shared_ptr<Stream> source = static_cast<SimDriver&>(peer).stream_;
  if (!source->Holds(from, bytes) || !stream_->Holds(to, bytes)) return {"copying", kOutsideMemory};
  stream_->Enqueue([=] {
    const Memory::Open open(source->memory());
    std::memcpy(to, from, bytes);
  });
  return {};
}

DriverStatus SimDriver::SetBytes(void* to, uint8_t value, size_t bytes) {
  if (!stream_->Holds(to, bytes)) return {"setting bytes", kOutsideMemory};
  stream_->Enqueue([=] { std::memset(to, value, bytes); });
  return {};
}

DriverStatus SimDriver::Launch(const char* routine, const void* args, size_t args_bytes) {
  return RoutineTable::Launch(routine, args, args_bytes, stream_.get());
}

DriverStatus SimDriver::LaunchOnHost(void (*function)(void*), void* argument) {
  stream_->Enqueue([=] { function(argument); });
  return {};
}

DriverStatus SimDriver::CreateEvent(Event* event) {
  *event = new OpaqueEvent;
  return {};
}

DriverStatus SimDriver::DestroyEvent(Event event) {
  delete event;
  return {};
}

DriverStatus SimDriver::RecordEvent(Event event) {
  const auto lock = LockSimulator();
  *event = {stream_, stream_->position()};
  return RefuseWhileCapturing("recording an event");
}

DriverStatus SimDriver::FollowEvent(Event event) {
  const auto lock = LockSimulator();
  stream_->Enqueue([recorded = *event] {
    if (const auto stream = recorded.stream.lock()) stream->RunUpTo(recorded.position);
  });
  return RefuseWhileCapturing("following an event");
}

DriverStatus SimDriver::WaitForEvent(Event event) {
  const auto lock = LockSimulator();
  if (const DriverStatus refusal = RefuseWhileCapturing("waiting"); !refusal.ok()) return refusal;
  const std::shared_ptr<Stream> stream = event->stream.lock();
  if (stream == nullptr) return {};
  stream->RunUpTo(event->position);
  return FailureOf(*stream);
}

DriverStatus SimDriver::WaitForStream() {
  const auto lock = LockSimulator();
  OpaqueEvent now{stream_, stream_->position()};
  return WaitForEvent(&now);
}

DriverStatus SimDriver::BeginCapture() {
  const auto lock = LockSimulator();
  if (const DriverStatus refusal = RefuseWhileCapturing("capturing"); !refusal.ok()) return refusal;
  stream_->capture.emplace();
  is_capture_spoilt_ = false;
  return {};
}

DriverStatus SimDriver::EndCapture(CapturedGraph* graph) {
  const auto lock = LockSimulator();
  auto captured = std::exchange(stream_->capture, std::nullopt);
  if (!captured || is_capture_spoilt_)
    return {"ending a capture", "there is none, or it was spoilt"};
  *graph = new OpaqueGraph{std::make_shared<const std::vector<Stream::Work>>(*std::move(captured))};
  return {};
}

DriverStatus SimDriver::LaunchGraph(CapturedGraph graph) {
  stream_->Enqueue([work = graph->work] {
    for (const Stream::Work& each : *work) each();
  });
  return {};
}

DriverStatus SimDriver::DestroyGraph(CapturedGraph graph) {
  delete graph;
  return {};
}

// Creating a handle allocates.
DriverStatus SimDriver::OpenLibrary(bool& is_open, void** handle) {
  const auto lock = LockSimulator();
  const DriverStatus status = is_open ? DriverStatus() : RefuseWhileCapturing("creating a handle");
  is_open = status.ok();
  *handle = stream_.get();
  return status;
}

DriverStatus SimDriver::OpenBlas(const BlasApi** api, void** handle) {
  *api = &BlasStandIn();
  return OpenLibrary(has_blas_, handle);
}

DriverStatus SimDriver::OpenDnn(const DnnApi** api, void** handle) {
  *api = &DnnStandIn();
  return OpenLibrary(has_dnn_, handle);
}

DriverStatus SimDriver::OpenNccl(const NcclApi** api, void** stream) {
  *api = &NcclStandIn();
  return OpenLibrary(has_nccl_, stream);
}

}  // namespace sim
}  // namespace thaw::impl::gpu

const thaw::impl::gpu::Module* ThawGpuModule() {
  using namespace thaw::impl::gpu;
  static constexpr Module kModule{THAW_VERSION, sim::CountSimulatedGpus, sim::OpenSimulatedGpu};
  return &kModule;
}
