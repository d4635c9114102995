#include "kernels/cuda/device/recording.h"

#include <cstring>
#include <utility>

#include "kernels/cuda/device/check.h"
#include "kernels/cuda/device/deferred_checks.h"

namespace thaw::impl::gpu {

StatusOr<bool> GpuRecording::Play(std::span<const Tensor> given, std::span<Tensor> wanted) {
  const auto run = [&](CapturedGraph graph) -> Status {
    if (graph == nullptr) return OkStatus();
    THAW_RETURN_IF_ERROR(ToStatus(driver.LaunchGraph(graph)));
    return ToStatus(driver.WaitForStream());
  };
  ++plays;
  for (size_t i = 0; i < given.size(); ++i) {
    std::memcpy(inputs[i], given[i].data<void>(), given[i].bytes());
  }
  THAW_RETURN_IF_ERROR(run(checked_part));
  if (verdict != nullptr && *static_cast<const uint32_t*>(verdict) != DeferredChecks::kAllPassed) {
    return false;
  }
  THAW_RETURN_IF_ERROR(run(rest));
  for (size_t i = 0; i < wanted.size(); ++i) {
    std::memcpy(wanted[i].data<void>(), outputs[i], wanted[i].bytes());
  }
  return true;
}

// Nothing can be done about a failure here.
void GpuRecording::Drop() {
  if (is_dropped()) return;
  for (CapturedGraph graph : {checked_part, rest}) {
    if (graph != nullptr) static_cast<void>(driver.DestroyGraph(graph));
  }
  static_cast<void>(driver.FreePinned(std::exchange(pinned, nullptr)));
  for (void* block : memory.blocks) pool.Free(block, 0);
}

}  // namespace thaw::impl::gpu
