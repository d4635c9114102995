#ifndef THAW_KERNELS_CUDA_NN_NORMALIZATION_ARGS_H_
#define THAW_KERNELS_CUDA_NN_NORMALIZATION_ARGS_H_

#include <cstdint>

#include "core/dtype.h"

namespace thaw::impl::gpu {

struct alignas(16) ChannelSums {
  double first;
  double second;
};

// Forward, y = (x - centre) * factor + shift.
// Backward, dx = factor * (dy - shift - (x - centre) * slope).
struct alignas(16) ChannelTerms {
  float centre;
  float factor;
  float shift;
  float slope;
};

// Tensors seen as [outer, channels, inner], and scratch memory for their channels.
struct ChannelData {
  DType dtype;
  int64_t outer;
  int64_t channels;
  int64_t inner;
  const void* x;
  const void* dy;  // Null in the forward direction.
  void* result;
  DType vector_type;
  const void* scale;
  const void* mean;
  const void* variance;
  float epsilon;
  bool is_training;
  int64_t slabs;
  ChannelSums* sums;    // [channels, slabs]
  ChannelTerms* terms;  // [channels]
};

struct BatchNormArgs {
  ChannelData data;
  const void* offset;
  // The rest is for training.
  float new_share = 1;
  void* running_mean = nullptr;
  void* running_variance = nullptr;
  void* batch_mean = nullptr;
  void* batch_variance = nullptr;
};

struct BatchNormGradientArgs {
  ChannelData data;
  float* scale_gradient;
  float* offset_gradient;
};

// Turns what cuDNN found for one batch into the op's outputs.
struct BatchMomentsArgs {
  int64_t channels;
  int64_t count;  // Of a channel's elements.
  float new_share;
  const float* old_mean;
  const float* old_variance;
  // These two come in as the batch's own, with Bessel's correction.
  float* running_mean;
  float* running_variance;
  float* batch_variance;
};

struct InverseDeviationArgs {
  int64_t channels;
  float epsilon;
  const float* variance;
  float* result;
};

struct LocalResponseArgs {
  DType dtype;
  int64_t count;
  int64_t channels;
  int64_t radius;
  float bias;
  float alpha;
  float beta;
  const void* x;
  void* result;
  // The rest is for the gradient.
  const void* y = nullptr;
  const void* dy = nullptr;
  float* scratch = nullptr;  // [count]
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_NN_NORMALIZATION_ARGS_H_
