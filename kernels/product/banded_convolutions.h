// A convolution, a depthwise one and perhaps a 1x1 one, in a row. Large images between them are
// made a band of rows at a time, and never leave the cache.
#ifndef THAW_KERNELS_PRODUCT_BANDED_CONVOLUTIONS_H_
#define THAW_KERNELS_PRODUCT_BANDED_CONVOLUTIONS_H_

#include "kernels/product/float_convolution.h"

namespace thaw::impl {

// About what a thread holds of the first image between.
inline constexpr int64_t kBandElements = 32 << 10;

// One run, with checked shapes.
struct BandedConvolutions {
  void Run() const;

  const Tensor& input;
  const ConstantFilter& filter;
  const Window& first;
  Epilogue first_tail;
  const float* depthwise_filter;
  const Window& second;
  Epilogue second_tail;
  const PackedMatrix* projection;  // Null where the depthwise convolution is the last.
  Epilogue projection_tail;
  Tensor& output;
  ThreadPool& pool;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_BANDED_CONVOLUTIONS_H_
