// The gradients that are not dense tensors, and the sum of gradients of any form.
#ifndef THAW_KERNELS_AUTODIFF_SPARSE_GRADIENT_H_
#define THAW_KERNELS_AUTODIFF_SPARSE_GRADIENT_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/kernel.h"

namespace thaw::impl {

// The value of a variant scalar. It has rows or items, never both; with neither it is the zero of
// both. It never changes once a second owner can see it.
struct SparseGradient final : Object {
  struct Chunk {
    Tensor indices;  // A vector of any integer type.
    Tensor values;   // A row for each index.
  };

  std::string Describe() const override;
  int64_t size() const { return std::ssize(rows) + std::ssize(items); }
  // Adds to the item at `index`. The item of a list of lists is itself a SparseGradient.
  Status AddItem(int64_t index, Tensor item, ThreadPool& pool);

  // Of a tensor from which rows were gathered. Indices may repeat.
  std::vector<Chunk> rows;
  // Of a TensorList or of a TensorArray's flow. An absent index stands for zeros.
  std::map<int64_t, Tensor> items;
  int depth = 0;  // Of items inside items. Bounded, as adding and freeing them recurses.
};

// The attribute of an op that takes a gradient of any form.
inline constexpr std::string_view kGradientTypes = "T: {floats, complexes, variant}";

// Makes `handle` an empty gradient.
SparseGradient& NewSparseGradient(Tensor& handle);
StatusOr<const SparseGradient*> SparseGradientOf(const Tensor& handle);
// The gradient behind `handle`, for the caller to change: the same object where nothing else
// can see it, so that a loop takes linear time, and otherwise a copy.
StatusOr<SparseGradient*> ChangedSparseGradient(Tensor& handle);

// Adds dense tensors, rows or items, in the memory of either where nothing else can see it.
// A `sum` with no value counts as zero.
Status AddGradient(Tensor& sum, Tensor term, ThreadPool& pool);
// Zeros of the shape that `shape` spells, or for kVariant the empty SparseGradient.
StatusOr<Tensor> ZeroGradient(DType dtype, const Tensor& shape, Device& device);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_AUTODIFF_SPARSE_GRADIENT_H_
