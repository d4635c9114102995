#ifndef THAW_KERNELS_CUDA_REDUCE_SOFTMAX_ARGS_H_
#define THAW_KERNELS_CUDA_REDUCE_SOFTMAX_ARGS_H_

#include <cstdint>

#include "core/dtype.h"
#include "kernels/cuda/driver/fault.h"

namespace thaw::impl::gpu {

// A step of zero repeats the elements along that axis.
struct BroadcastMatrix {
  const void* data = nullptr;
  int64_t row_step = 0;
  int64_t column_step = 0;
};

struct SoftmaxArgs {
  enum class Kind : uint8_t { kPlain, kLog, kDenseLoss, kSparseLoss };

  Kind kind = Kind::kPlain;
  DType dtype = DType::kInvalid;
  int64_t rows = 0;
  int64_t classes = 0;
  BroadcastMatrix logits;
  void* output = nullptr;  // Of a loss, its gradient. It may be the logits.

  // The rest is for the losses.
  void* loss = nullptr;
  BroadcastMatrix labels = {};  // For kSparseLoss, a vector of `label_type`.
  DType label_type = DType::kInvalid;
  Fault bad_label = {};
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_REDUCE_SOFTMAX_ARGS_H_
