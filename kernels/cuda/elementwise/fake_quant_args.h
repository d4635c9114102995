#ifndef THAW_KERNELS_CUDA_ELEMENTWISE_FAKE_QUANT_ARGS_H_
#define THAW_KERNELS_CUDA_ELEMENTWISE_FAKE_QUANT_ARGS_H_

#include <cstdint>

#include "kernels/quantized/nudged_grid.h"

namespace thaw::impl::gpu {

// The grids of a fake quantization op, which repeat along its values.
struct Grids {
  const float* values;
  int64_t count;
  int64_t channels;
  const float* mins;  // Null where `min` and `max` hold the only range.
  const float* maxes;
  float min;
  float max;
  GridCodes codes;
};

struct SnapToGridsArgs {
  Grids grids;
  Scaling scaling;
  float* snapped;
};

// Shares each gradient out by where its value lies.
struct SnapToGridsBackwardArgs {
  Grids grids;
  const float* gradients;
  float* inside;
  float* outside;  // Those below, then those above. May be null.
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ELEMENTWISE_FAKE_QUANT_ARGS_H_
