// The TensorList ops that cut a tensor into items, or join items into a tensor.
#include "core/op.h"
#include "kernels/containers/item_gradients.h"
#include "kernels/containers/items.h"
#include "kernels/containers/ops.h"
#include "kernels/containers/tensor_list.h"

namespace thaw::impl {
namespace {

// Sets output 0 to a list for the rows of input 0.
StatusOr<TensorList*> NewListForRows(KernelContext& context, int shape_input) {
  const Tensor& tensor = context.input(0);
  THAW_ASSIGN_OR_RETURN(TensorList * list, NewList(context, shape_input));
  THAW_REQUIRE(tensor.rank() >= 1 && Admits(list->item_shape, tensor.shape().Slice(1)),
               "a tensor of shape ", tensor.shape(), " has no rows of shape ", list->item_shape);
  return list;
}

Status ListFromTensor(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(TensorList * list, NewListForRows(context, 1));
  Tensor tensor = context.input(0);
  THAW_RETURN_IF_ERROR(list->Adopt(tensor));
  THAW_ASSIGN_OR_RETURN(list->items, UnstackRows(tensor));
  return OkStatus();
}

// Grows the list as far as the indices need.
Status SetRows(TensorList& list, const Tensor& tensor, const Tensor& indices) {
  THAW_RETURN_IF_ERROR(list.CheckHolds(tensor.dtype()));
  THAW_ASSIGN_OR_RETURN(const int64_t places, PlacesForRows(tensor, indices));
  if (places > list.size()) THAW_RETURN_IF_ERROR(list.Resize(places));
  for (int64_t row = 0; row < indices.size(); ++row) {
    THAW_RETURN_IF_ERROR(list.Set(indices.data<int32_t>()[row], tensor.Row(row)));
  }
  return OkStatus();
}

Status ScatterToNewList(KernelContext& context) {
  int64_t size = kUnknown;
  if (context.num_inputs() > 3) {
    THAW_ASSIGN_OR_RETURN(size, IntScalar(context.input(3), "num_elements"));
  }
  THAW_ASSIGN_OR_RETURN(TensorList * list, NewListForRows(context, 2));
  THAW_RETURN_IF_ERROR(SetRows(*list, context.input(0), context.input(1)));
  if (size == kUnknown) return OkStatus();
  THAW_REQUIRE(size >= list->size(), "num_elements is ", size, ", but the indices need ",
               list->size());
  return list->Resize(size);
}

Status ScatterToList(KernelContext& context) {
  const Tensor tensor = context.input(1);
  THAW_ASSIGN_OR_RETURN(TensorList * list, ChangedList(context));
  return SetRows(*list, tensor, context.input(2));
}

Status SplitToList(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(TensorList * list, NewList(context, 1));
  Tensor tensor = context.input(0);
  THAW_RETURN_IF_ERROR(list->Adopt(tensor));
  THAW_ASSIGN_OR_RETURN(list->items, SplitRows(tensor, context.input(2)));
  THAW_REQUIRE(
      list->item_shape.rank() != 0 && Admits(RowShape(list->item_shape), tensor.shape().Slice(1)),
      "cannot split a tensor of shape ", tensor.shape(), " into items of shape ", list->item_shape);
  return OkStatus();
}

// The last input is the `element_shape`.
Status StackListItems(KernelContext& context, const TensorList& list,
                      std::span<const Tensor> items) {
  THAW_RETURN_IF_ERROR(list.CheckHolds(context.output_type(0)));
  THAW_ASSIGN_OR_RETURN(const PartialShape known,
                        ItemShape(list, context.input(context.num_inputs() - 1)));
  THAW_ASSIGN_OR_RETURN(const Shape shape, CompleteShape(known, items));
  return StackItems(context, items, shape);
}

Status StackList(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const TensorList* list, InputList(context));
  const int64_t size = context.attrs().Int("num_elements");
  THAW_REQUIRE(size == kUnknown || size == list->size(), "expected ", Count(size, "item"),
               ", but got ", list->Describe());
  return StackListItems(context, *list, list->items);
}

Status StackedListShape(ShapeContext& context) {
  const int64_t size = std::max(context.attrs().Int("num_elements"), kUnknown);
  context.Set(0, ConcatShapes({size}, ItemShapeFromInput(context, 1)));
  return OkStatus();
}

Status GatherFromList(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const TensorList* list, InputList(context));
  std::vector<Tensor> items;
  items.reserve(context.input(1).size());
  for (int64_t index : context.input(1).values<int32_t>()) {
    THAW_RETURN_IF_ERROR(list->CheckIndex(index));
    items.push_back(list->items[index]);
  }
  return StackListItems(context, *list, items);
}

Status GatheredListShape(ShapeContext& context) {
  const int64_t size = context.input(1).rank() == 1 ? context.input(1).dim(0) : kUnknown;
  context.Set(0, ConcatShapes({size}, ItemShapeFromInput(context, 2)));
  return OkStatus();
}

// The shape of the items to concatenate. Only its first size may be left unknown, which it is
// where the items disagree.
StatusOr<Shape> ShapeToConcat(const TensorList& list, const PartialShape& declared) {
  THAW_REQUIRE(declared.rank() != 0, "cannot concatenate scalars; stack them instead");
  const PartialShape any_length = ConcatShapes({kUnknown}, RowShape(declared));
  PartialShape shape = declared;
  bool is_first = true;
  for (const Tensor& item : list.items) {
    if (!item.has_value()) continue;
    THAW_REQUIRE(item.rank() >= 1 && Admits(any_length, item.shape()), "cannot concatenate ", item,
                 " as an item of shape ", declared);
    if (std::exchange(is_first, false)) {
      shape = item.shape();
    } else if (item.dim(0) != shape.dim(0)) {
      shape = ConcatShapes({kUnknown}, RowShape(shape));
    }
  }
  THAW_REQUIRE(RowShape(shape).is_complete(), "element_shape ", shape,
               " may lack only its first size, as there is no item to take the others from");
  return shape.dims();
}

Status ConcatList(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const TensorList* list, InputList(context));
  THAW_RETURN_IF_ERROR(list->CheckHolds(context.output_type(0)));
  const bool is_v2 = context.num_inputs() > 1;
  THAW_ASSIGN_OR_RETURN(
      const PartialShape declared,
      is_v2 ? ItemShape(*list, context.input(1))
            : MergeShapes(list->item_shape, context.attrs().GetShape("element_shape")));
  THAW_ASSIGN_OR_RETURN(const Shape shape, ShapeToConcat(*list, declared));
  std::vector<Tensor> items = list->items;
  for (int64_t i = 0; i < list->size(); ++i) {
    if (items[i].has_value()) continue;
    Shape zeros_shape = shape;
    // The items that are set may agree in length by chance, so leading_dims comes first.
    if (is_v2 && i < context.input(2).size()) {
      zeros_shape[0] = IntAt(context.input(2), i);
    } else {
      THAW_REQUIRE(shape[0] != kUnknown, "item ", i,
                   " is not set, and neither element_shape nor leading_dims gives its length");
    }
    items[i] = Tensor::Zeros(list->dtype, zeros_shape, context.device().allocator());
  }
  return ConcatItems(context, items, shape.Slice(1));
}

Status ConcatListShapes(ShapeContext& context) {
  const PartialShape item = context.num_inputs() > 1 ? ItemShapeFromInput(context, 1)
                                                     : context.attrs().GetShape("element_shape");
  context.Set(0, ConcatShapes({kUnknown}, RowShape(item)));
  context.Set(1, {kUnknown});
  return OkStatus();
}

void RegisterListMaker(Registry& registry, std::string_view name, std::string_view inputs,
                       KernelFunction kernel, GradientFunction gradient) {
  registry.Op(Cat(name, "(tensor: element_dtype, ", inputs, ") -> (output_handle: variant)"))
      .Attrs(kShapedListAttrs)
      .Shape(ScalarShapes)
      .Gradient(gradient)
      .Kernel(kernel);
}

}  // namespace

void RegisterTensorListTensorOps(Registry& registry) {
  RegisterListMaker(registry, "TensorListFromTensor", "element_shape: shape_type", ListFromTensor,
                    WriteGradient<Cut::kRows, kNoInput, kNoInput, 0>);
  RegisterListMaker(registry, "TensorListScatter", "indices: int32, element_shape: shape_type",
                    ScatterToNewList, WriteGradient<Cut::kRows, kNoInput, 1, 0>);
  RegisterListMaker(registry, "TensorListScatterV2",
                    "indices: int32, element_shape: shape_type, num_elements: int32",
                    ScatterToNewList, WriteGradient<Cut::kRows, kNoInput, 1, 0>);
  RegisterListMaker(registry, "TensorListSplit", "element_shape: shape_type, lengths: int64",
                    SplitToList, WriteGradient<Cut::kPieces, kNoInput, 2, 0>);
  registry
      .Op("TensorListScatterIntoExistingList(input_handle: variant, tensor: element_dtype,"
          " indices: int32) -> (output_handle: variant)")
      .Attrs("element_dtype: type")
      .Shape(ScalarShapes)
      .Gradient(WriteGradient<Cut::kRows, 0, 2, 1>)
      .Kernel(ScatterToList);
  registry
      .Op("TensorListStack(input_handle: variant, element_shape: int32) -> (tensor: element_dtype)")
      .Attrs("element_dtype: type; num_elements: int = -1")
      .Shape(StackedListShape)
      .Gradient(ReadGradient<Cut::kRows, 0>)
      .Kernel(StackList);
  registry
      .Op("TensorListGather(input_handle: variant, indices: int32, element_shape: int32)"
          " -> (values: element_dtype)")
      .Attrs("element_dtype: type")
      .Shape(GatheredListShape)
      .Gradient(ReadGradient<Cut::kRows, 0, 1>)
      .Kernel(GatherFromList);
  registry.Op("TensorListConcat(input_handle: variant) -> (tensor: element_dtype, lengths: int64)")
      .Attrs("element_dtype: type; element_shape: shape = ?")
      .Shape(ConcatListShapes)
      .Gradient(ReadGradient<Cut::kPieces, 0>)
      .Kernel(ConcatList);
  registry
      .Op("TensorListConcatV2(input_handle: variant, element_shape: shape_type,"
          " leading_dims: int64) -> (tensor: element_dtype, lengths: int64)")
      .Attrs(kShapedListAttrs)
      .Shape(ConcatListShapes)
      .Gradient(ReadGradient<Cut::kPieces, 0>)
      .Kernel(ConcatList);
}

}  // namespace thaw::impl
