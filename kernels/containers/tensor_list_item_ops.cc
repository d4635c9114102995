// The TensorList ops that make a list, measure it, or touch one item.
#include "core/op.h"
#include "kernels/containers/item_gradients.h"
#include "kernels/containers/items.h"
#include "kernels/containers/ops.h"
#include "kernels/containers/tensor_list.h"

namespace thaw::impl {
namespace {

Status EmptyList(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(TensorList * list, NewList(context, 0));
  THAW_ASSIGN_OR_RETURN(list->max_size, IntScalar(context.input(1), "max_num_elements"));
  return OkStatus();
}

Status ReserveList(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const int64_t size, IntScalar(context.input(1), "num_elements"));
  THAW_ASSIGN_OR_RETURN(TensorList * list, NewList(context, 0));
  return list->Resize(size);
}

Status ResizeList(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const int64_t size, IntScalar(context.input(1), "size"));
  THAW_ASSIGN_OR_RETURN(TensorList * list, ChangedList(context));
  return list->Resize(size);
}

Status ListLength(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const TensorList* list, InputList(context));
  context.SetOutput(0, Tensor::Scalar<int32_t>(list->size()));
  return OkStatus();
}

Status ListElementShape(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const TensorList* list, InputList(context));
  const PartialShape& shape = list->item_shape;
  const DType dtype = context.output_type(0);
  context.SetOutput(0, shape.has_rank() ? FromDims(shape.dims(), dtype)
                                        : FromDims({kUnknown}, dtype).Reshaped({}));
  return OkStatus();
}

StatusOr<int64_t> ListIndex(const Tensor& index) {
  THAW_REQUIRE(index.size() == 1, "index must be one number, but has shape ", index.shape());
  return *index.data<int32_t>();
}

// What an item that was never set reads as. Its shape may come from the items `like`.
StatusOr<Tensor> UnsetItem(const TensorList& list, const Tensor& element_shape,
                           std::span<const Tensor> like, Device& device) {
  THAW_ASSIGN_OR_RETURN(const PartialShape known, ItemShape(list, element_shape));
  THAW_ASSIGN_OR_RETURN(const Shape shape, CompleteShape(known, like));
  return Tensor::Zeros(list.dtype, shape, device.allocator());
}

Status GetListItem(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const TensorList* list, InputList(context));
  THAW_RETURN_IF_ERROR(list->CheckHolds(context.output_type(0)));
  THAW_ASSIGN_OR_RETURN(const int64_t index, ListIndex(context.input(1)));
  THAW_RETURN_IF_ERROR(list->CheckIndex(index));
  Tensor& item = OutputItem(context, 0, list->items[index]);
  if (!item.has_value()) {
    THAW_ASSIGN_OR_RETURN(item, UnsetItem(*list, context.input(2), list->items, context.device()));
  }
  return OkStatus();
}

Status ListItemShape(ShapeContext& context) {
  context.Set(0, ItemShapeFromInput(context, 2));
  return OkStatus();
}

class SetListItem final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    grows_ = context.attrs().Bool("resize_if_index_out_of_bounds");
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    THAW_ASSIGN_OR_RETURN(const int64_t index, ListIndex(context.input(1)));
    Tensor item = context.input(2);
    THAW_ASSIGN_OR_RETURN(TensorList * list, ChangedList(context));
    if (grows_ && index >= list->size()) THAW_RETURN_IF_ERROR(list->Resize(index + 1));
    return list->Set(index, std::move(item));
  }

 private:
  bool grows_ = false;
};

Status PushOntoList(KernelContext& context) {
  Tensor item = context.input(1);
  THAW_ASSIGN_OR_RETURN(TensorList * list, ChangedList(context));
  const int64_t index = list->size();
  THAW_REQUIRE(list->max_size < 0 || index < list->max_size, "the list is full at ",
               Count(list->max_size, "item"));
  constexpr size_t kFirstRoom = 32;  // A loop seldom has fewer steps.
  list->items.reserve(kFirstRoom);
  THAW_RETURN_IF_ERROR(list->Resize(index + 1));
  return list->Set(index, std::move(item));
}

Status PopFromList(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(TensorList * list, ChangedList(context));
  THAW_RETURN_IF_ERROR(list->CheckHolds(context.output_type(1)));
  THAW_REQUIRE(list->size() > 0, "cannot pop from an empty list");
  Tensor& item = OutputItem(context, 1, std::move(list->items.back()));
  list->items.pop_back();
  if (!item.has_value()) {
    THAW_ASSIGN_OR_RETURN(item, UnsetItem(*list, context.input(1), {}, context.device()));
  }
  return OkStatus();
}

Status PoppedListShapes(ShapeContext& context) {
  context.Set(0, PartialShape::Scalar());
  context.Set(1, ItemShapeFromInput(context, 1));
  return OkStatus();
}

Term ChangedListLength(GradientContext& context) {
  return context.ForwardOp("TensorListLength", {context.output(0)}, {});
}

Status PushBackGradient(GradientContext& context) {
  SetWriteGradients(context, Cut::kWhole, 0, ChangedListLength(context) - context.Int(1), 1);
  return OkStatus();
}

Status PopBackGradient(GradientContext& context) {
  if (!HasItemGradients(context.output(1).dtype())) return OkStatus();
  const Term length = ChangedListLength(context);
  std::vector<Term> terms = {context.Ints({})};
  if (context.has_gradient(0)) terms.push_back(TruncatedGradient(context.gradient(0), length));
  if (context.has_gradient(1))
    terms.push_back(GradientOfItems(Cut::kWhole, length, context.gradient(1)));
  context.Set(0, context.Op("_SumHeld", terms));
  return OkStatus();
}

}  // namespace

void RegisterTensorListItemOps(Registry& registry) {
  registry
      .Op("EmptyTensorList(element_shape: shape_type, max_num_elements: int32)"
          " -> (handle: variant)")
      .Attrs(kShapedListAttrs)
      .Shape(ScalarShapes)
      .Gradient(NoGradient)
      .Kernel(EmptyList);
  registry
      .Op("TensorListReserve(element_shape: shape_type, num_elements: int32) -> (handle: variant)")
      .Attrs(kShapedListAttrs)
      .Shape(ScalarShapes)
      .Gradient(NoGradient)
      .Kernel(ReserveList);
  registry.Op("TensorListResize(input_handle: variant, size: int32) -> (output_handle: variant)")
      .Shape(ScalarShapes)
      .Gradient(TruncationGradient)
      .Kernel(ResizeList);
  registry.Op("TensorListLength(input_handle: variant) -> (length: int32)")
      .Shape(ScalarShapes)
      .Kernel(ListLength);
  registry.Op("TensorListElementShape(input_handle: variant) -> (element_shape: shape_type)")
      .Attrs("shape_type: indices")
      .Shape(UnknownShapes)
      .Kernel(ListElementShape);
  registry
      .Op("TensorListGetItem(input_handle: variant, index: int32, element_shape: int32)"
          " -> (item: element_dtype)")
      .Attrs("element_dtype: type")
      .Shape(ListItemShape)
      .Gradient(ReadGradient<Cut::kWhole, 0, 1>)
      .Kernel(GetListItem);
  registry
      .Op("TensorListSetItem(input_handle: variant, index: int32, item: element_dtype)"
          " -> (output_handle: variant)")
      .Attrs("element_dtype: type; resize_if_index_out_of_bounds: bool = false")
      .Shape(ScalarShapes)
      .Gradient(WriteGradient<Cut::kWhole, 0, 1, 2>)
      .Kernel<SetListItem>();
  registry
      .Op("TensorListPushBack(input_handle: variant, tensor: element_dtype)"
          " -> (output_handle: variant)")
      .Attrs("element_dtype: type")
      .Shape(ScalarShapes)
      .Gradient(PushBackGradient)
      .Kernel(PushOntoList);
  registry
      .Op("TensorListPopBack(input_handle: variant, element_shape: int32)"
          " -> (output_handle: variant, tensor: element_dtype)")
      .Attrs("element_dtype: type")
      .Shape(PoppedListShapes)
      .Gradient(PopBackGradient)
      .Kernel(PopFromList);
}

}  // namespace thaw::impl
