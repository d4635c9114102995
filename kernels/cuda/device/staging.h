#ifndef THAW_KERNELS_CUDA_DEVICE_STAGING_H_
#define THAW_KERNELS_CUDA_DEVICE_STAGING_H_

#include <array>
#include <cstddef>
#include <mutex>

#include "core/status.h"
#include "kernels/cuda/driver/driver.h"

namespace thaw::impl::gpu {

// Copies between ordinary host memory and a GPU, through two pinned buffers: the host fills or
// empties one while the GPU works on the other.
class Staging {
 public:
  explicit Staging(Driver& driver) : driver_(driver) {}
  Staging(const Staging&) = delete;
  ~Staging();

  // Returns before the bytes arrive, but is done with `host`.
  Status Upload(const void* host, void* device, size_t bytes);
  // Waits for all the work that was queued before.
  Status Download(const void* device, void* host, size_t bytes);

 private:
  struct Buffer {
    char* memory = nullptr;
    size_t used = 0;
    Event drained = nullptr;
  };

  // Leaves the current buffer to the GPU, and waits until it is done with the other.
  Status Swap();
  // Part of the current buffer that no queued work uses.
  StatusOr<char*> Claim(size_t bytes);

  Driver& driver_;
  std::mutex mutex_;  // For the rest.
  std::array<Buffer, 2> buffers_;
  int current_ = 0;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DEVICE_STAGING_H_
