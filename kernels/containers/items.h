// Cutting a tensor into the items of a container, and joining items into a tensor.
#ifndef THAW_KERNELS_CONTAINERS_ITEMS_H_
#define THAW_KERNELS_CONTAINERS_ITEMS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "core/kernel.h"

namespace thaw::impl {

// Refuses a negative size, and one whose empty places alone would fill gigabytes.
Status CheckItemCount(int64_t count);

// Checks that `indices` name a place for each row of `tensor`.
// Returns how many places that needs.
StatusOr<int64_t> PlacesForRows(const Tensor& tensor, const Tensor& indices);

// Views of the rows of `tensor`.
StatusOr<std::vector<Tensor>> UnstackRows(const Tensor& tensor);

// Views of consecutive runs of rows, which must use up `tensor`.
StatusOr<std::vector<Tensor>> SplitRows(const Tensor& tensor, const Tensor& lengths);

// Fills `whole` with the elements of one item after another, wherever each of them is.
void JoinItems(std::span<const Tensor> items, Tensor& whole);

// Sets output 0 to the items along a new first axis. All must have `item_shape`, or else
// no value, which stands for zeros.
Status StackItems(KernelContext& context, std::span<const Tensor> items, const Shape& item_shape);

// Sets output 0 to the items joined along their first axis, and output 1 to their lengths.
// The rows of each must have `row_shape`.
Status ConcatItems(KernelContext& context, std::span<const Tensor> items, const Shape& row_shape);

// Items stay in the memory where they were made. The executor brings one to a device, but it does
// not watch a plan that has only the CPU, which may still meet a container from an earlier run.
inline Tensor& OutputItem(KernelContext& context, int index, Tensor item) {
  if (item.device() != nullptr) [[unlikely]]
    item = item.On(context.device().memory());
  return context.SetOutput(index, std::move(item));
}

// Without the first axis. The rank must not be 0.
PartialShape RowShape(const PartialShape& shape);

// As IsCompatibleWith, without the copy: this runs for every item that a loop writes.
inline bool Admits(const PartialShape& wanted, const Shape& shape) {
  if (!wanted.has_rank()) return true;
  if (wanted.rank() != shape.rank()) return false;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (wanted.dims()[axis] != kUnknown && wanted.dims()[axis] != shape[axis]) return false;
  }
  return true;
}

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CONTAINERS_ITEMS_H_
