// The TensorArray ops. Their `flow` arguments carry nothing but the order of reads and writes.
// To a gradient, though, a flow is the array: a list that each write replaces.
#include "core/op.h"
#include "kernels/containers/item_gradients.h"
#include "kernels/containers/items.h"
#include "kernels/containers/ops.h"
#include "kernels/containers/tensor_array.h"

namespace thaw::impl {
namespace {

StatusOr<TensorArray*> OpenArray(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(auto* array, context.object<TensorArray>(0, "a TensorArray"));
  THAW_REQUIRE(!array->is_closed(), "the TensorArray has been closed");
  return array;
}

StatusOr<TensorArray*> OpenArrayOf(KernelContext& context, DType dtype) {
  THAW_ASSIGN_OR_RETURN(TensorArray * array, OpenArray(context));
  THAW_REQUIRE(array->dtype() == dtype, "the TensorArray holds ", array->dtype(), ", not ", dtype);
  return array;
}

Status PassFlowOn(KernelContext& context) {
  context.SetOutput(0, context.TakeInput(context.num_inputs() - 1));
  return OkStatus();
}

Status FlowShape(ShapeContext& context) {
  context.Set(0, context.input(context.num_inputs() - 1));
  return OkStatus();
}

// Sets the handle, and the flow that the newest ops also have.
Status SetArrayHandle(KernelContext& context, Tensor handle) {
  context.SetOutput(0, std::move(handle));
  if (context.num_outputs() > 1) context.SetOutput(1, Tensor::Scalar(0.0F));
  return OkStatus();
}

Status ArrayHandleShapes(ShapeContext& context) {
  if (context.num_outputs() > 1) context.Set(1, PartialShape::Scalar());
  return OkStatus();
}

Status CreateArray(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const int64_t size, IntScalar(context.input(0), "size"));
  THAW_RETURN_IF_ERROR(CheckItemCount(size));
  const Attrs& attrs = context.attrs();
  constexpr std::string_view kIdentical = "identical_element_shapes";
  const TensorArray::Options options = {
      .dtype = attrs.Type("dtype"),
      .item_shape = attrs.GetShape("element_shape"),
      .grows = attrs.Bool("dynamic_size"),
      .clears_after_read = attrs.Bool("clear_after_read"),
      .has_identical_shapes = attrs.Has(kIdentical) && attrs.Bool(kIdentical)};
  return SetArrayHandle(
      context, Tensor::Handle(DType::kResource, std::make_shared<TensorArray>(options, size)));
}

Status GradientArray(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(TensorArray * array, OpenArray(context));
  Shape leading_dims;
  if (context.num_inputs() > 2) {
    THAW_ASSIGN_OR_RETURN(leading_dims, ShapeFromTensor(context.input(2), "shape_to_prepend"));
  }
  THAW_ASSIGN_OR_RETURN(Tensor handle,
                        array->Gradient(context.attrs().String("source"), leading_dims));
  return SetArrayHandle(context, std::move(handle));
}

Status WriteToArray(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(TensorArray * array, OpenArray(context));
  THAW_ASSIGN_OR_RETURN(const int64_t index, IntScalar(context.input(1), "index"));
  THAW_RETURN_IF_ERROR(array->Write(index, context.input(2)));
  return PassFlowOn(context);
}

Status ReadFromArray(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(TensorArray * array, OpenArrayOf(context, context.output_type(0)));
  THAW_ASSIGN_OR_RETURN(const int64_t index, IntScalar(context.input(1), "index"));
  THAW_ASSIGN_OR_RETURN(Tensor value, array->Read(index, context.device().allocator()));
  OutputItem(context, 0, std::move(value));
  return OkStatus();
}

Status ScatterToArray(KernelContext& context) {
  const Tensor& indices = context.input(1);
  const Tensor value = context.input(2).Retained();  // One copy, rather than one for each row.
  THAW_ASSIGN_OR_RETURN(TensorArray * array, OpenArrayOf(context, value.dtype()));
  THAW_RETURN_IF_ERROR(PlacesForRows(value, indices).status());
  for (int64_t row = 0; row < indices.size(); ++row) {
    THAW_RETURN_IF_ERROR(array->Write(indices.data<int32_t>()[row], value.Row(row)));
  }
  return PassFlowOn(context);
}

Status UnpackToArray(KernelContext& context) {
  const Tensor& value = context.input(1);
  THAW_ASSIGN_OR_RETURN(TensorArray * array, OpenArrayOf(context, value.dtype()));
  THAW_ASSIGN_OR_RETURN(std::vector<Tensor> rows, UnstackRows(value));
  THAW_RETURN_IF_ERROR(array->WriteAll(std::move(rows)));
  return PassFlowOn(context);
}

Status SplitToArray(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(TensorArray * array, OpenArrayOf(context, context.input(1).dtype()));
  THAW_ASSIGN_OR_RETURN(std::vector<Tensor> items, SplitRows(context.input(1), context.input(2)));
  THAW_RETURN_IF_ERROR(array->WriteAll(std::move(items)));
  return PassFlowOn(context);
}

StatusOr<std::vector<Tensor>> ReadIndexed(TensorArray& array, const Tensor& indices,
                                          Allocator& for_zeros) {
  THAW_REQUIRE(indices.rank() == 1, "indices must be a vector, but has shape ", indices.shape());
  std::vector<Tensor> items(indices.size());
  for (int64_t i = 0; i < indices.size(); ++i) {
    THAW_ASSIGN_OR_RETURN(items[i], array.Read(indices.data<int32_t>()[i], for_zeros));
  }
  return items;
}

Status NoShapeForEmptyArray(const PartialShape& shape) {
  return Unimplemented("there are no items, and ", shape,
                       " is not enough to give the empty result a shape");
}

// Gather has indices; Pack takes every item.
Status StackArray(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(TensorArray * array, OpenArrayOf(context, context.output_type(0)));
  THAW_RETURN_IF_ERROR(array->RefineItemShape(context.attrs().GetShape("element_shape")));
  Allocator& for_zeros = context.device().allocator();
  THAW_ASSIGN_OR_RETURN(const std::vector<Tensor> items,
                        context.num_inputs() > 2 ? ReadIndexed(*array, context.input(1), for_zeros)
                                                 : array->ReadAll(for_zeros));
  PartialShape shape = array->item_shape();
  if (!items.empty()) {
    THAW_ASSIGN_OR_RETURN(shape, MergeShapes(shape, items[0].shape()));
  }
  if (!shape.is_complete()) return NoShapeForEmptyArray(shape);
  return StackItems(context, items, shape.dims());
}

Status StackedArrayShape(ShapeContext& context) {
  const int64_t count = context.num_inputs() > 2 ? context.input(1).dim(0) : kUnknown;
  context.Set(0, ConcatShapes({count}, context.attrs().GetShape("element_shape")));
  return OkStatus();
}

Status ConcatArray(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(TensorArray * array, OpenArrayOf(context, context.output_type(0)));
  THAW_ASSIGN_OR_RETURN(const std::vector<Tensor> items,
                        array->ReadAll(context.device().allocator()));
  PartialShape row_shape = context.attrs().GetShape("element_shape_except0");
  if (!items.empty()) {
    THAW_REQUIRE(items[0].rank() >= 1, "cannot concatenate scalars; stack them instead");
    THAW_ASSIGN_OR_RETURN(row_shape, MergeShapes(row_shape, items[0].shape().Slice(1)));
  }
  if (!row_shape.is_complete()) return NoShapeForEmptyArray(row_shape);
  return ConcatItems(context, items, row_shape.dims());
}

Status ConcatArrayShapes(ShapeContext& context) {
  context.Set(0, ConcatShapes({kUnknown}, context.attrs().GetShape("element_shape_except0")));
  context.Set(1, {kUnknown});
  return OkStatus();
}

Status ArraySize(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const TensorArray* array, OpenArray(context));
  context.SetOutput(0, Tensor::Scalar<int32_t>(array->size()));
  return OkStatus();
}

Status CloseArray(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(auto* array, context.object<TensorArray>(0, "a TensorArray"));
  array->Close();
  return OkStatus();
}

// Declares the ops of one version, which differ in little but the type of their handle.
class ArrayVersion {
 public:
  ArrayVersion(Registry& registry, std::string_view suffix, std::string_view handle_type)
      : registry_(registry), suffix_(suffix), handle_type_(handle_type) {}

  OpBuilder Op(std::string_view name, std::string_view inputs, std::string_view outputs) const {
    return registry_.Op(Cat("TensorArray", name, suffix_, "(handle: ", handle_type_, inputs,
                            ") -> (", outputs, ")"));
  }
  void Writer(std::string_view name, std::string_view inputs, KernelFunction kernel,
              GradientFunction gradient) const {
    Op(name, Cat(", ", inputs, ", flow_in: float"), "flow_out: float")
        .Attrs("T: type")
        .Traits(kSideEffect)
        .Shape(FlowShape)
        .Gradient(gradient)
        .Kernel(kernel);
  }
  void Stacker(std::string_view name, std::string_view inputs, GradientFunction gradient) const {
    Op(name, inputs, "value: dtype")
        .Attrs("dtype: type; element_shape: shape = ?")
        .Traits(kStateful)
        .Shape(StackedArrayShape)
        .Gradient(gradient)
        .Kernel(StackArray);
  }

  void RegisterCommonOps() const {
    Writer("Write", "index: int32, value: T", WriteToArray, WriteGradient<Cut::kWhole, 3, 1, 2>);
    Writer("Scatter", "indices: int32, value: T", ScatterToArray,
           WriteGradient<Cut::kRows, 3, 1, 2>);
    Writer("Split", "value: T, lengths: int64", SplitToArray, WriteGradient<Cut::kPieces, 3, 2, 1>);
    Stacker("Gather", ", indices: int32, flow_in: float", ReadGradient<Cut::kRows, 2, 1>);
    Op("Read", ", index: int32, flow_in: float", "value: dtype")
        .Attrs("dtype: type")
        .Traits(kStateful)
        .Shape(UnknownShapes)
        .Gradient(ReadGradient<Cut::kWhole, 2, 1>)
        .Kernel(ReadFromArray);
    Op("Concat", ", flow_in: float", "value: dtype, lengths: int64")
        .Attrs("dtype: type; element_shape_except0: shape = ?")
        .Traits(kStateful)
        .Shape(ConcatArrayShapes)
        .Gradient(ReadGradient<Cut::kPieces, 1>)
        .Kernel(ConcatArray);
    Op("Size", ", flow_in: float", "size: int32")
        .Traits(kStateful)
        .Shape(ScalarShapes)
        .Kernel(ArraySize);
    Op("Close", "", "").Traits(kSideEffect).Shape(UnknownShapes).Kernel(CloseArray);
  }

 private:
  Registry& registry_;
  std::string_view suffix_;
  std::string_view handle_type_;
};

OpBuilder ArrayCreator(Registry& registry, std::string_view signature) {
  return std::move(registry.Op(signature)
                       .Attrs("dtype: type; element_shape: shape = ?; dynamic_size: bool = false;"
                              "clear_after_read: bool = true; tensor_array_name: string = ''")
                       .Traits(kStateful)
                       .Shape(ArrayHandleShapes)
                       .Gradient(NoGradient)
                       .Kernel(CreateArray));
}

}  // namespace

void RegisterTensorArrayOps(Registry& registry) {
  ArrayCreator(registry, "TensorArray(size: int32) -> (handle: ref string)");
  ArrayCreator(registry, "TensorArrayV2(size: int32) -> (handle: string)");
  ArrayCreator(registry, "TensorArrayV3(size: int32) -> (handle: resource, flow: float)")
      .Attrs("identical_element_shapes: bool = false");

  const ArrayVersion first(registry, "", "ref string");
  first.RegisterCommonOps();
  first.Writer("Unpack", "value: T", UnpackToArray, WriteGradient<Cut::kRows, 2, kNoInput, 1>);
  first.Stacker("Pack", ", flow_in: float", ReadGradient<Cut::kRows, 1>);
  ArrayVersion(registry, "V2", "string").RegisterCommonOps();
  ArrayVersion(registry, "V3", "resource").RegisterCommonOps();

  for (const char* signature :
       {"TensorArrayGrad(handle: string, flow_in: float) -> (grad_handle: ref string)",
        "TensorArrayGradV2(handle: string, flow_in: float) -> (grad_handle: string)",
        "TensorArrayGradV3(handle: resource, flow_in: float)"
        " -> (grad_handle: resource, flow_out: float)",
        "TensorArrayGradWithShape(handle: resource, flow_in: float, shape_to_prepend: int32)"
        " -> (grad_handle: resource, flow_out: float)"}) {
    registry.Op(signature)
        .Attrs("source: string")
        .Traits(kStateful)
        .Shape(ArrayHandleShapes)
        .Kernel(GradientArray);
  }
}

}  // namespace thaw::impl
