// Ops that read a shape, or compute with shapes.
#include "core/op.h"
#include "kernels/array/register.h"

namespace thaw::impl {
namespace {

// Sizes as a tensor of that shape, of the index type that the output has.
Status OutputSizes(KernelContext& context, int index, const Shape& sizes, Shape shape) {
  Tensor& output = context.Allocate(index, std::move(shape));
  for (int i = 0; i < sizes.rank(); ++i) {
    if (output.dtype() == DType::kInt64) {
      output.data<int64_t>()[i] = sizes[i];
    } else {
      THAW_REQUIRE(std::in_range<int32_t>(sizes[i]), sizes[i], " does not fit in an int32 output");
      output.data<int32_t>()[i] = static_cast<int32_t>(sizes[i]);
    }
  }
  return OkStatus();
}

Status OutputSizeVector(KernelContext& context, int index, const Shape& sizes) {
  return OutputSizes(context, index, sizes, {sizes.rank()});
}

// Where a size does not fit, the kernel has to run and say so.
bool SizesFit(const Shape& sizes, DType dtype) {
  return dtype == DType::kInt64 || std::all_of(sizes.begin(), sizes.end(), [](int64_t size) {
           return std::in_range<int32_t>(size);
         });
}

Status ShapeOfShape(ShapeContext& context) {
  for (int i = 0; i < context.num_inputs(); ++i) {
    const PartialShape& input = context.input(i);
    context.Set(i, {input.rank()});
    if (input.has_rank() && SizesFit(input.dims(), context.call().output_types[i])) {
      context.SetSizes(i, input.dims());
    }
  }
  return OkStatus();
}

Status ShapeKernel(KernelContext& context) {
  for (int i = 0; i < context.num_inputs(); ++i) {
    THAW_RETURN_IF_ERROR(OutputSizeVector(context, i, context.input(i).shape()));
  }
  return OkStatus();
}

// States a scalar output, and its value unless that is kUnknown.
Status StateCount(ShapeContext& context, int64_t count) {
  context.Set(0, PartialShape::Scalar());
  const DType dtype = context.call().output_types[0];
  if (count >= 0 && SizesFit({count}, dtype)) {
    context.outputs()[0].value = Convert(Tensor::Scalar(count), dtype);
  }
  return OkStatus();
}

Status ShapeOfSize(ShapeContext& context) {
  const PartialShape& input = context.input(0);
  return StateCount(context, input.is_complete() ? input.dims().num_elements() : kUnknown);
}

Status SizeKernel(KernelContext& context) {
  return OutputSizes(context, 0, {context.input(0).size()}, {});
}

Status ShapeOfRank(ShapeContext& context) { return StateCount(context, context.input(0).rank()); }

Status RankKernel(KernelContext& context) {
  return OutputSizes(context, 0, {context.input(0).rank()}, {});
}

Status BroadcastArgsShape(ShapeContext& context) {
  const int64_t a = context.input(0).dim(0);
  const int64_t b = context.input(1).dim(0);
  context.Set(0, {a < 0 || b < 0 ? kUnknown : std::max(a, b)});
  return OkStatus();
}

Status BroadcastArgs(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const Shape a, ShapeFromTensor(context.input(0), "s0"));
  THAW_ASSIGN_OR_RETURN(const Shape b, ShapeFromTensor(context.input(1), "s1"));
  THAW_ASSIGN_OR_RETURN(const Shape shape, BroadcastShapes(a, b));
  return OutputSizeVector(context, 0, shape);
}

Status TwoVectorShapes(ShapeContext& context) {
  context.Set(0, {kUnknown});
  context.Set(1, {kUnknown});
  return OkStatus();
}

// For each operand, the axes that its gradient is summed over.
Status BroadcastGradientArgs(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const Shape a, ShapeFromTensor(context.input(0), "s0"));
  THAW_ASSIGN_OR_RETURN(const Shape b, ShapeFromTensor(context.input(1), "s1"));
  THAW_ASSIGN_OR_RETURN(const Shape shape, BroadcastShapes(a, b));
  const bool broadcasts = a != b;
  for (int i = 0; i < 2; ++i) {
    const Shape& operand = i == 0 ? a : b;
    const int added = shape.rank() - operand.rank();
    Shape axes;
    for (int axis = 0; broadcasts && axis < shape.rank(); ++axis) {
      if (axis < added || operand[axis - added] == 1) axes.push_back(axis);
    }
    THAW_RETURN_IF_ERROR(OutputSizeVector(context, i, axes));
  }
  return OkStatus();
}

Status ConcatOffsetShape(ShapeContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, context.input(i + 1));
  return OkStatus();
}

Status ConcatOffset(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const int64_t concat_dim, IntScalar(context.input(0), "concat_dim"));
  THAW_ASSIGN_OR_RETURN(const Shape first, ShapeFromTensor(context.input(1), "shape"));
  THAW_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(concat_dim, first.rank()));
  Shape offset = Shape::Filled(first.rank(), 0);
  for (int i = 0; i < context.num_outputs(); ++i) {
    THAW_ASSIGN_OR_RETURN(const Shape shape, ShapeFromTensor(context.input(i + 1), "shape"));
    Shape expected = first;
    if (shape.rank() == first.rank()) expected[axis] = shape[axis];
    THAW_REQUIRE(shape == expected, "shapes ", first, " and ", shape, " may differ only on axis ",
                 axis);
    THAW_RETURN_IF_ERROR(OutputSizeVector(context, i, offset));
    offset[axis] += shape[axis];
  }
  return OkStatus();
}

Status UnravelIndexShape(ShapeContext& context) {
  context.Set(0, ConcatShapes({context.input(1).dim(0)}, context.input(0)));
  return OkStatus();
}

Status UnravelIndex(KernelContext& context) {
  const Tensor& indices = context.input(0);
  THAW_REQUIRE(indices.rank() <= 1 && indices.size() > 0,
               "indices must be a scalar or a vector with some elements, but has shape ",
               indices.shape());
  THAW_ASSIGN_OR_RETURN(const Shape dims, ShapeFromTensor(context.input(1), "dims"));
  const int64_t limit = dims.num_elements();
  THAW_REQUIRE(SizesFit({limit}, indices.dtype()) && limit < std::numeric_limits<int64_t>::max(),
               "shape ", dims, " has too many elements for ", indices.dtype(), " indices");
  Shape shape = indices.shape();
  shape.Insert(0, dims.rank());
  Tensor result(DType::kInt64, shape);
  for (int64_t i = 0; i < indices.size(); ++i) {
    int64_t rest = IntAt(indices, i);
    THAW_REQUIRE(rest >= 0 && rest < limit, "index ", rest, " is out of bounds for shape ", dims);
    for (int axis = dims.rank() - 1; axis >= 0; --axis) {
      result.data<int64_t>()[axis * indices.size() + i] = rest % dims[axis];
      rest /= dims[axis];
    }
  }
  context.SetOutput(0, Convert(result, indices.dtype()));
  return OkStatus();
}

}  // namespace

void RegisterArrayShapeOps(Registry& registry) {
  const auto measure = [&](std::string_view signature, std::string_view attrs, ShapeFunction shape,
                           KernelFunction kernel) {
    registry.Op(signature).Attrs(attrs).Traits(kShapeOnly).Shape(shape).Kernel(kernel);
  };
  measure("Shape(input: T) -> (output: out_type)", "T: type; out_type: indices = int32",
          ShapeOfShape, ShapeKernel);
  measure("ShapeN(input: N * T) -> (output: N * out_type)",
          "N: int >= 1; T: type; out_type: indices = int32", ShapeOfShape, ShapeKernel);
  measure("Size(input: T) -> (output: out_type)", "T: type; out_type: indices = int32", ShapeOfSize,
          SizeKernel);
  measure("Rank(input: T) -> (output: int32)", "T: type", ShapeOfRank, RankKernel);

  registry.Op("BroadcastArgs(s0: T, s1: T) -> (r0: T)")
      .Attrs("T: indices = int32")
      .Shape(BroadcastArgsShape)
      .Kernel(BroadcastArgs);
  registry.Op("BroadcastGradientArgs(s0: T, s1: T) -> (r0: T, r1: T)")
      .Attrs("T: indices = int32")
      .Shape(TwoVectorShapes)
      .Kernel(BroadcastGradientArgs);
  registry.Op("ConcatOffset(concat_dim: int32, shape: N * shape_type) -> (offset: N * shape_type)")
      .Attrs("N: int >= 2; shape_type: indices = int32")
      .Shape(ConcatOffsetShape)
      .Kernel(ConcatOffset);
  registry.Op("UnravelIndex(indices: Tidx, dims: Tidx) -> (output: Tidx)")
      .Attrs("Tidx: indices = int32")
      .Shape(UnravelIndexShape)
      .Kernel(UnravelIndex);
}

}  // namespace thaw::impl
