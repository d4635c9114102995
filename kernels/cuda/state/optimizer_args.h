#ifndef THAW_KERNELS_CUDA_STATE_OPTIMIZER_ARGS_H_
#define THAW_KERNELS_CUDA_STATE_OPTIMIZER_ARGS_H_

#include <cstdint>

#include "core/dtype.h"
#include "kernels/cuda/array/row_args.h"
#include "kernels/optimizers/rules.h"

namespace thaw::impl::gpu {

struct OptimizerArgs {
  WeightRule rule{};
  DType dtype = DType::kFloat;
  Hyperparameters<const void*> settings;  // Scalars, or null for zero.
  void* variables[kMostOptimizerVariables] = {};
  const void* grad = nullptr;
  int64_t count = 0;   // Of elements of the gradient.
  Fault bad_settings;  // Only for FTRL.
};

struct SparseOptimizerArgs {
  OptimizerArgs step;
  SortedRows sorted;
  Divisor width;
  Fault guard;  // Nothing is written if this or an earlier one was raised.
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_STATE_OPTIMIZER_ARGS_H_
