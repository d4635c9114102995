#ifndef THAW_KERNELS_CUDA_DEVICE_RECORDING_H_
#define THAW_KERNELS_CUDA_DEVICE_RECORDING_H_

#include <cstdint>
#include <vector>

#include "core/recorder.h"
#include "kernels/cuda/device/pool.h"

namespace thaw::impl::gpu {

// Up to two CUDA graphs. The first ends with the verdict of the run's deferred checks, where it
// has any, and the second holds all that writes a variable.
struct GpuRecording final : Recording {
  GpuRecording(Driver& its_driver, Pool& its_pool) : driver(its_driver), pool(its_pool) {}
  ~GpuRecording() override { Drop(); }

  bool is_dropped() const override { return pinned == nullptr; }
  bool is_repeatable() const override { return memory.is_self_contained; }
  StatusOr<bool> Play(std::span<const Tensor> given, std::span<Tensor> wanted) override;

  // Gives everything back. Afterwards it may outlive its GPU.
  void Drop();

  Driver& driver;
  Pool& pool;
  Pool::Reservation memory;
  CapturedGraph checked_part = nullptr;
  CapturedGraph rest = nullptr;
  uint64_t plays = 0;

  // The host's side of every copy is in this one block, which the others point into.
  void* pinned = nullptr;
  std::vector<void*> inputs;
  std::vector<const void*> outputs;
  const void* verdict = nullptr;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DEVICE_RECORDING_H_
