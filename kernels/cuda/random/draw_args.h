#ifndef THAW_KERNELS_CUDA_RANDOM_DRAW_ARGS_H_
#define THAW_KERNELS_CUDA_RANDOM_DRAW_ARGS_H_

#include <cstdint>

#include "core/dtype.h"
#include "kernels/random/groups.h"

namespace thaw::impl::gpu {

struct RandomOutput {
  Philox stream;
  void* values;
  DType dtype;
  int64_t count;
};

enum class RealDistribution : uint8_t { kUniform, kNormal, kTruncatedNormal };

struct DrawRealsArgs {
  RandomOutput output;
  RealDistribution distribution;
};

struct DrawIntegersArgs {
  RandomOutput output;
  IntegerRange range;
};

struct DrawClassesArgs {
  RandomOutput output;
  double* logits;  // Overwritten with the running sums of their weights.
  int64_t rows;
  int64_t classes;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_RANDOM_DRAW_ARGS_H_
