#ifndef THAW_KERNELS_CUDA_DEVICE_DEFERRED_CHECKS_H_
#define THAW_KERNELS_CUDA_DEVICE_DEFERRED_CHECKS_H_

#include <functional>
#include <limits>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/tensor.h"
#include "kernels/cuda/device/staging.h"
#include "kernels/cuda/driver/fault.h"

namespace thaw::impl::gpu {

// Says what is wrong with some tensors, which it gets in the host's memory.
using Explanation = std::function<Status(std::span<const Tensor>)>;

// Checks that device code is making. The host learns how they went when it next waits anyway.
class DeferredChecks {
 public:
  static constexpr uint32_t kAllPassed = std::numeric_limits<uint32_t>::max();

  DeferredChecks(Allocator& allocator, Staging& staging)
      : allocator_(allocator), staging_(staging) {}

  // Throws StatusError where it has to finish the earlier checks, and one of them failed.
  Fault Add(std::string node, std::vector<Tensor> evidence, Explanation explain);
  // Waits if any check is open. Returns the first failure since the last Reset.
  Status Finish();
  void Reset();
  // Forgets the open checks without waiting. Returns the scalar on the device that will stay
  // kAllPassed if they do, or no value where none is open.
  Tensor TakeUnfinished();

 private:
  struct Check {
    std::string node;
    std::vector<Tensor> evidence;
    Explanation explain;
  };

  Status Explain(const Check& check);

  Allocator& allocator_;
  Staging& staging_;

  std::recursive_mutex mutex_;  // For the rest.
  Tensor earliest_;             // Has no value while no check is open.
  std::vector<Check> open_;     // By ticket.
  size_t evidence_bytes_ = 0;
  Status failure_;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DEVICE_DEFERRED_CHECKS_H_
