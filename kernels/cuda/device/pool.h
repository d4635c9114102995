#ifndef THAW_KERNELS_CUDA_DEVICE_POOL_H_
#define THAW_KERNELS_CUDA_DEVICE_POOL_H_

#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/allocator.h"
#include "kernels/cuda/driver/driver.h"

namespace thaw::impl::gpu {

// A GPU's memory. All work is on one stream, so a freed block can serve the next launch at once.
// It grows block by block. Blocks are never split, so giving back the idle ones always makes
// room, and a refusal means that the live tensors really do not fit.
class Pool final : public Allocator {
 public:
  Pool(Device& device, Driver& driver, size_t cap)
      : Allocator(&device), driver_(driver), cap_(cap) {}
  ~Pool() override;

  // Throws StatusError for any failure but a lack of memory.
  void* Allocate(size_t bytes) override;
  void Free(void* block, size_t bytes) override;
  std::string DescribeUse() const override;

  // The node that the following allocations are charged to.
  void SetOwner(std::string_view node);

 private:
  struct Block {
    size_t capacity = 0;
    size_t used = 0;  // Zero while it is idle.
    std::string owner;
  };

  void* TakeIdle(size_t bytes);
  void* Grow(size_t capacity);
  void ReleaseIdle();

  Driver& driver_;
  const size_t cap_;

  mutable std::mutex mutex_;  // For the rest.
  std::unordered_map<void*, Block> blocks_;
  std::multimap<size_t, void*> idle_;  // By capacity.
  size_t held_bytes_ = 0;
  size_t live_bytes_ = 0;  // Both count whole blocks.
  size_t most_live_bytes_ = 0;
  std::string owner_;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DEVICE_POOL_H_
