#ifndef THAW_KERNELS_CUDA_SIM_STREAM_H_
#define THAW_KERNELS_CUDA_SIM_STREAM_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kernels/cuda/sim/memory.h"

namespace thaw::impl::gpu::sim {

// Guards all the simulated GPUs of the process, which wait for each other.
std::unique_lock<std::recursive_mutex> LockSimulator();

// A simulated GPU's queue. It runs as late as it can, only when something waits for it, so that
// a missing wait always shows. All but Enqueue and Holds need the simulator's lock.
class Stream {
 public:
  // It reports a failure by throwing std::runtime_error.
  using Work = std::function<void()>;

  Memory& memory() { return memory_; }
  // True where the range is empty, or lies within one block of this GPU.
  bool Holds(const void* first, size_t bytes);

  void Enqueue(Work work);
  // How much has been queued so far.
  uint64_t position() const { return finished_ + queue_.size(); }
  void RunUpTo(uint64_t position);
  // The first failure of work that has run since the last call, or nothing.
  std::string TakeFailure() { return std::exchange(failure_, {}); }

  // While it has a value, Enqueue adds to it instead.
  std::optional<std::vector<Work>> capture;

 private:
  Memory memory_;
  std::deque<Work> queue_;
  uint64_t finished_ = 0;
  std::string failure_;
};

}  // namespace thaw::impl::gpu::sim

#endif  // THAW_KERNELS_CUDA_SIM_STREAM_H_
