#include "kernels/containers/tensor_list.h"

#include "core/convert.h"
#include "kernels/containers/items.h"

namespace thaw::impl {
namespace {

// A vector of sizes in which -1 is unknown, or a scalar -1 for an unknown rank.
StatusOr<PartialShape> ParseElementShape(const Tensor& tensor) {
  if (tensor.rank() == 0 && IntAt(tensor) == kUnknown) return PartialShape();
  THAW_REQUIRE(tensor.rank() == 1, "element_shape must be a vector or the scalar -1, but is ",
               tensor);
  Shape dims = ToDims(tensor);
  for (int64_t size : dims) THAW_REQUIRE(size >= kUnknown, "element_shape ", dims, " is invalid");
  return PartialShape(std::move(dims));
}

}  // namespace

std::string TensorList::Describe() const {
  return Cat("a list of ", Count(size(), "item"), " of ", dtype, item_shape);
}

std::shared_ptr<VariantValue> TensorList::Copy() const {
  return std::make_shared<TensorList>(*this);
}

Status TensorList::MergeType(const VariantValue& other) {
  const auto& list = static_cast<const TensorList&>(other);
  THAW_RETURN_IF_ERROR(CheckHolds(list.dtype));
  THAW_ASSIGN_OR_RETURN(item_shape, MergeShapes(item_shape, list.item_shape));
  return OkStatus();
}

Status TensorList::CheckHolds(DType wanted) const {
  THAW_REQUIRE(dtype == wanted, "the list holds ", dtype, ", not ", wanted);
  return OkStatus();
}

Status TensorList::CheckIndex(int64_t index) const {
  THAW_REQUIRE(index >= 0 && index < size(), "there is no item ", index, " in ", Describe());
  return OkStatus();
}

Status TensorList::Resize(int64_t size) {
  THAW_RETURN_IF_ERROR(CheckItemCount(size));
  items.resize(size);
  return OkStatus();
}

Status TensorList::Set(int64_t index, Tensor item) {
  THAW_RETURN_IF_ERROR(CheckIndex(index));
  THAW_REQUIRE(item.dtype() == dtype && Admits(item_shape, item.shape()), "cannot put ", item,
               " into a list of ", dtype, item_shape);
  THAW_RETURN_IF_ERROR(Adopt(item));
  items[index] = std::move(item);
  return OkStatus();
}

StatusOr<TensorList*> NewList(KernelContext& context, int shape_input) {
  auto list = std::make_shared<TensorList>();
  list->dtype = context.attrs().Type("element_dtype");
  THAW_ASSIGN_OR_RETURN(list->item_shape, ParseElementShape(context.input(shape_input)));
  context.SetOutput(0, Tensor::Handle(DType::kVariant, list));
  return list.get();
}

StatusOr<const TensorList*> InputList(KernelContext& context) {
  THAW_REQUIRE(context.input(0).size() == 1, "expected one list, but got a tensor of shape ",
               context.input(0).shape());
  return context.object<TensorList>(0, "a list");
}

StatusOr<TensorList*> ChangedList(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const TensorList* list, InputList(context));
  Tensor handle = context.TakeInput(0);
  if (handle.rank() != 0 || !handle.is_exclusive() || handle.data<ObjectPtr>()->use_count() != 1) {
    handle = Tensor::Handle(DType::kVariant, list->Copy());
  }
  return static_cast<TensorList*>(context.SetOutput(0, std::move(handle)).data<ObjectPtr>()->get());
}

StatusOr<PartialShape> ItemShape(const TensorList& list, const Tensor& element_shape) {
  THAW_ASSIGN_OR_RETURN(const PartialShape given, ParseElementShape(element_shape));
  return MergeShapes(given, list.item_shape);
}

StatusOr<Shape> CompleteShape(PartialShape shape, std::span<const Tensor> items) {
  if (shape.is_complete()) return shape.dims();
  for (const Tensor& item : items) {
    if (!item.has_value()) continue;
    THAW_REQUIRE(Admits(shape, item.shape()), "the list's items differ in shape: ", shape, " and ",
                 item.shape());
    shape = item.shape();
  }
  THAW_REQUIRE(shape.is_complete(), "element_shape ", shape,
               " is incomplete, and there is no item to take the rest from");
  return shape.dims();
}

PartialShape ItemShapeFromInput(const ShapeContext& context, int index) {
  return context.input(index).rank() == 1 ? context.ShapeFromInput(index) : PartialShape();
}

}  // namespace thaw::impl
