#ifndef THAW_KERNELS_CUDA_REDUCE_SCAN_ARGS_H_
#define THAW_KERNELS_CUDA_REDUCE_SCAN_ARGS_H_

#include <cstdint>

#include "core/dtype.h"
#include "kernels/cuda/reduce/geometry.h"

namespace thaw::impl::gpu {

enum class Running : uint8_t { kSum, kProd, kLogSumExp };

// Scans each piece of each line. `starts` and `totals` are [outer, pieces, inner] in the compute
// type, with the pieces in the order in which they are scanned.
struct ScanArgs {
  Running running = Running::kSum;
  bool exclusive = false;
  bool reverse = false;
  Lines lines;
  DType dtype = DType::kInvalid;
  const void* input = nullptr;
  // Each of these may be null.
  void* output = nullptr;
  const void* starts = nullptr;
  void* totals = nullptr;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_REDUCE_SCAN_ARGS_H_
