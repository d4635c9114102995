// The tuned float32 convolutions, with the channels last. Callers check the shapes.
#ifndef THAW_KERNELS_PRODUCT_FLOAT_CONVOLUTION_H_
#define THAW_KERNELS_PRODUCT_FLOAT_CONVOLUTION_H_

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "kernels/product/window.h"
#include "kernels/product/winograd.h"
#include "kernels/simd/gemm.h"

namespace thaw::impl {

// A filter as one matrix for each group of channels.
class PackedFilter {
 public:
  // `filter` is [window..., input channels / groups, output channels].
  PackedFilter(const Tensor& filter, int64_t groups, ThreadPool& pool);

  void Convolve(const Tensor& input, const Window& window, const Epilogue& epilogue, float* output,
                ThreadPool& pool) const;
  const PackedMatrix& group(int64_t index) const { return groups_[index]; }

 private:
  std::vector<PackedMatrix> groups_;
};

// A filter that is used again and again. The best form for it depends on the input, so it is
// packed for one group at once, and in other ways when they are first needed.
class ConstantFilter {
 public:
  ConstantFilter(const Tensor& filter, ThreadPool& pool);

  void Convolve(const Tensor& input, const Window& window, const Epilogue& epilogue, float* output,
                ThreadPool& pool) const;

 private:
  struct OtherForms {
    std::mutex mutex;
    std::map<int64_t, PackedFilter> by_groups;
    std::map<WinogradTile, WinogradFilter> by_tile;
  };

  Tensor Unpacked() const { return whole_.group(0).Unpacked().Reshaped(shape_); }
  template <typename Key, typename Form>
  const Form& FindOrMake(std::map<Key, Form>& forms, Key key, ThreadPool& pool) const;

  Shape shape_;
  PackedFilter whole_;
  std::unique_ptr<OtherForms> others_;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_FLOAT_CONVOLUTION_H_
