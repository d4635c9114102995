// The list of tensors that a TF2 loop reads and writes, and how its kernels reach it.
#ifndef THAW_KERNELS_CONTAINERS_TENSOR_LIST_H_
#define THAW_KERNELS_CONTAINERS_TENSOR_LIST_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/kernel.h"
#include "core/shape_context.h"
#include "kernels/containers/variant.h"

namespace thaw::impl {

struct TensorList final : VariantValue {
  std::string Describe() const override;
  std::shared_ptr<VariantValue> Copy() const override;
  Status MergeType(const VariantValue& other) override;

  int64_t size() const { return std::ssize(items); }
  Status CheckHolds(DType wanted) const;
  Status CheckIndex(int64_t index) const;
  Status Resize(int64_t size);
  Status Set(int64_t index, Tensor item);

  DType dtype = DType::kInvalid;
  PartialShape item_shape;
  int64_t max_size = -1;  // For pushes. Negative for no limit.
};

// The attributes of an op that takes an `element_shape` of either index type.
inline constexpr std::string_view kShapedListAttrs = "element_dtype: type; shape_type: indices";

// Sets output 0 to a new, empty list, whose `element_shape` is that input.
StatusOr<TensorList*> NewList(KernelContext& context, int shape_input);
// The list of input 0.
StatusOr<const TensorList*> InputList(KernelContext& context);
// Sets output 0 to the list of input 0, for the kernel to change: the same object where
// nothing else can see it, so that a loop fills a list in linear time, and otherwise a copy.
StatusOr<TensorList*> ChangedList(KernelContext& context);

// What the list and an `element_shape` input say of the items together.
StatusOr<PartialShape> ItemShape(const TensorList& list, const Tensor& element_shape);
// `shape`, with what it leaves open taken from the `items` that are set.
StatusOr<Shape> CompleteShape(PartialShape shape, std::span<const Tensor> items);
// What a shape function knows from an `element_shape` input.
PartialShape ItemShapeFromInput(const ShapeContext& context, int index);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_CONTAINERS_TENSOR_LIST_H_
