// All that thaw asks of a GPU. A module that is loaded at run time implements it: one over the
// CUDA runtime, and one that simulates. Only plain data crosses, and no exception.
#ifndef THAW_KERNELS_CUDA_DRIVER_DRIVER_H_
#define THAW_KERNELS_CUDA_DRIVER_DRIVER_H_

#include <cstddef>
#include <cstdint>

namespace thaw::impl::gpu {

struct BlasApi;
struct DnnApi;
struct NcclApi;

// The texts last at least until the thread's next call to the module.
struct [[nodiscard]] DriverStatus {
  bool ok() const { return error == nullptr; }

  const char* call = nullptr;
  const char* error = nullptr;
  bool is_out_of_memory = false;
};

using Event = struct OpaqueEvent*;
using CapturedGraph = struct OpaqueGraph*;

enum class CopyKind : uint8_t { kFromPinned, kToPinned, kWithinDevice };
enum class NcclOrder : uint8_t { kNcclWaits, kMainWaits };

struct DeviceFacts {
  const char* model = "";
  size_t total_bytes = 0;
  size_t free_bytes = 0;
  int multiprocessors = 0;
};

// One GPU, with a stream of its own. Any thread may call it.
class Driver {
 public:
  // Waits for the stream.
  virtual ~Driver() = default;

  virtual DriverStatus Describe(DeviceFacts* facts) = 0;
  // The cudaStream_t, or null where there is none.
  virtual void* native_stream() = 0;

  // These take effect at once. Freeing first waits for the stream.
  virtual DriverStatus Allocate(size_t bytes, void** block) = 0;
  virtual DriverStatus Free(void* block) = 0;
  virtual DriverStatus AllocatePinned(size_t bytes, void** block) = 0;
  virtual DriverStatus FreePinned(void* block) = 0;
  // Says that the work queued so far is the last to use the first `used` bytes of a block.
  virtual void Retire(void* /*block*/, size_t /*used*/) {}

  // These only queue work.
  virtual DriverStatus Copy(CopyKind kind, const void* from, void* to, size_t bytes) = 0;
  virtual DriverStatus CopyFromPeer(Driver& peer, const void* from, void* to, size_t bytes) = 0;
  virtual DriverStatus SetBytes(void* to, uint8_t value, size_t bytes) = 0;
  // `routine` is the typeid name of the struct at `args`; see launch/routine_table.h.
  virtual DriverStatus Launch(const char* routine, const void* args, size_t args_bytes) = 0;
  // Host code that runs in the stream's order. Only on the simulator may it touch device memory.
  virtual DriverStatus LaunchOnHost(void (*function)(void*), void* argument) = 0;

  virtual DriverStatus CreateEvent(Event* event) = 0;
  virtual DriverStatus DestroyEvent(Event event) = 0;
  virtual DriverStatus RecordEvent(Event event) = 0;
  // Holds this stream back until an event of any stream has happened.
  virtual DriverStatus FollowEvent(Event event) = 0;
  // These two hold the calling thread back.
  virtual DriverStatus WaitForEvent(Event event) = 0;
  virtual DriverStatus WaitForStream() = 0;

  // Between these, queued work is kept instead of run, and nothing may wait, allocate or free.
  virtual DriverStatus BeginCapture() = 0;
  virtual DriverStatus EndCapture(CapturedGraph* graph) = 0;
  virtual DriverStatus LaunchGraph(CapturedGraph graph) = 0;
  virtual DriverStatus DestroyGraph(CapturedGraph graph) = 0;

  // Each loads its library on first use, gives a handle that is bound to the stream, and makes
  // this the calling thread's current GPU.
  virtual DriverStatus OpenBlas(const BlasApi** api, void** handle) = 0;
  virtual DriverStatus OpenDnn(const DnnApi** api, void** handle) = 0;
  // NCCL gets a second stream instead, so that it works beside the main one.
  virtual DriverStatus OpenNccl(const NcclApi** api, void** stream) = 0;
  // Holds one of the two back until the other's work so far is done.
  virtual DriverStatus OrderWithNccl(NcclOrder order) = 0;
};

// What a module exports, through ThawGpuModule.
struct Module {
  const char* version;  // Of thaw. Argument structs change with it, so it must be the same.
  DriverStatus (*count_gpus)(int* count);
  DriverStatus (*open)(int ordinal, Driver** driver);  // The caller deletes it.
};

}  // namespace thaw::impl::gpu

extern "C" [[gnu::visibility("default")]] const thaw::impl::gpu::Module* ThawGpuModule();

#endif  // THAW_KERNELS_CUDA_DRIVER_DRIVER_H_
