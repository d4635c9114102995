// The steps that gathers, scatters and sparse ops have in common. None waits for the GPU.
#ifndef THAW_KERNELS_CUDA_ARRAY_ROW_LIST_H_
#define THAW_KERNELS_CUDA_ARRAY_ROW_LIST_H_

#include <cstdint>
#include <string_view>

#include "kernels/array/gather.h"
#include "kernels/array/scatter.h"
#include "kernels/cuda/array/row_args.h"
#include "kernels/cuda/device/gpu.h"

namespace thaw::impl::gpu {

// Rows of some matrix, by number.
struct RowList {
  // Keeps equal rows in their order.
  void Sort(Gpu& gpu);
  // Without Sort, the rows must all differ.
  SortedRows AsSorted(Gpu& gpu) const;

  Tensor rows;       // int64
  int64_t none = 0;  // The number of rows in the matrix, which stands for a bad index.
  Fault fault;       // The latest check that guards them. It is valid until the next wait or check.
  Tensor positions;  // Where each row was before Sort.
};

// Its check calls the indices `what`, which must be a literal.
RowPicker CheckedPicker(Gpu& gpu, const Tensor& indices, const GatherSizes& sizes,
                        std::string_view what);
RowList PickRows(Gpu& gpu, const RowPicker& picker, int64_t count, int64_t none);

// The dot product of `strides` and each of `count` vectors of coordinates below `limits`.
RowList FlattenVectors(Gpu& gpu, const Tensor& vectors, int64_t count, const Shape& limits,
                       const Shape& strides, int64_t none, Fault fault);

// `updates` has a row for each of the sorted `list`, or is a scalar.
void UpdateRows(Gpu& gpu, Tensor& target, const RowList& list, const Tensor& updates,
                ScatterMode mode);

// The dtype in which `dtype` is added, and how many of those it holds.
struct Summands {
  explicit Summands(DType whole)
      : dtype(whole == DType::kComplex64    ? DType::kFloat
              : whole == DType::kComplex128 ? DType::kDouble
                                            : StorageType(whole)),
        count(kComplexes.contains(whole) ? 2 : 1) {}

  DType dtype;
  int count;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_ARRAY_ROW_LIST_H_
