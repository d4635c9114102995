#ifndef THAW_KERNELS_CUDA_DEVICE_POOL_H_
#define THAW_KERNELS_CUDA_DEVICE_POOL_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/allocator.h"
#include "core/memory_meter.h"
#include "kernels/cuda/driver/driver.h"

namespace thaw::impl::gpu {

// A GPU's memory. All work is on one stream, so a freed block can serve the next launch at once.
// It grows block by block. Blocks are never split, so giving back the idle ones always makes
// room, and a refusal means that the live tensors really do not fit.
class Pool final : public Allocator, public Metered {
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
  void GiveBackIdle();

  // The rest is for recording runs.
  struct Reservation {
    std::vector<void*> blocks;      // To be given to Free.
    bool is_self_contained = true;  // The run freed all that it allocated, and nothing else.
  };
  // `relieve` frees what it can before an allocation is refused, and says whether there was any.
  void OnShortage(std::function<bool()> relieve) { relieve_ = std::move(relieve); }
  // Whether the most that was ever in use would fit several times over.
  bool HasRoomToSpare() const;
  // During a watch, a block that was in use before it is not handed out again. Unless it
  // `may_grow`, the pool has only its idle blocks, and calls the driver for none.
  void BeginWatch(bool may_grow);
  void EndWatch();
  // Takes every block that was handed out or freed during the watch, and is not in use.
  Reservation EndWatchAndReserve(std::string_view owner);

 private:
  struct Block {
    size_t capacity = 0;
    size_t used = 0;  // Zero while it is idle.
    std::string owner;
    uint64_t watch = 0;  // The one during which it was last handed out.
  };

  void* TryToAllocate(size_t bytes);
  void MakeIdle(void* address);
  void* TakeIdle(size_t bytes);
  void* Grow(size_t capacity);
  void ReleaseIdle();

  Driver& driver_;
  const size_t cap_;
  std::function<bool()> relieve_;

  mutable std::mutex mutex_;  // For the rest.
  std::unordered_map<void*, Block> blocks_;
  std::multimap<size_t, void*> idle_;  // By capacity.
  size_t held_bytes_ = 0;
  size_t live_bytes_ = 0;  // Both count whole blocks.
  size_t most_live_bytes_ = 0;
  std::string owner_;
  uint64_t watches_ = 0;
  uint64_t watch_ = 0;  // Zero between watches.
  bool may_grow_ = true;
  std::vector<void*> parked_;  // Older than the watch, and freed during it.
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DEVICE_POOL_H_
