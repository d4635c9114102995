#include "kernels/linalg/matrix_batch.h"

#include <mutex>

namespace thaw::impl {
namespace {

DType DecompositionType(DType dtype) {
  return kComplexes.contains(dtype) ? DType::kComplex128 : DType::kDouble;
}

}  // namespace

StatusOr<MatrixShapes> MatrixShapes::Of(const PartialShape& shape) {
  if (!shape.has_rank()) return MatrixShapes{{}, kUnknown, kUnknown};
  THAW_REQUIRE(shape.rank() >= 2, "an input must have rank 2 or more, but has shape ", shape);
  return MatrixShapes{shape.dims().Slice(0, shape.rank() - 2), shape.dim(-2), shape.dim(-1)};
}

StatusOr<MatrixShapes> MatrixShapes::OfSquare(const PartialShape& shape) {
  THAW_ASSIGN_OR_RETURN(MatrixShapes matrices, Of(shape));
  THAW_REQUIRE(matrices.rows == matrices.columns || matrices.smaller_side() == kUnknown,
               "the matrices must be square, but the input has shape ", shape);
  matrices.rows = matrices.columns = std::max(matrices.rows, matrices.columns);
  return matrices;
}

Status MatrixBatch::AllocateOutputs() {
  std::vector<TensorFacts> inputs(context_.num_inputs());
  for (int i = 0; i < context_.num_inputs(); ++i) inputs[i].shape = context_.input(i).shape();
  ShapeContext shapes(context_.call(), inputs);
  THAW_RETURN_IF_ERROR(context_.call().op->shape_function(shapes));
  for (const TensorFacts& input : inputs) {
    THAW_ASSIGN_OR_RETURN(
        batch_, BroadcastShapes(batch_, input.shape.dims().Slice(0, input.shape.rank() - 2)));
  }
  for (int i = 0; i < context_.num_outputs(); ++i) {
    outputs_.push_back(&context_.SetOutput(
        i, Tensor::Zeros(context_.output_type(i), shapes.outputs()[i].shape.dims())));
  }
  return OkStatus();
}

Status MatrixBatch::ForEachItem(absl::FunctionRef<Status(int64_t)> body) const {
  // An output that the node did not ask for is a scalar, and does not count.
  const auto has_results = [&](const Tensor* output) {
    return output->size() > 0 && output->rank() >= outputs_[0]->rank();
  };
  if (std::ranges::none_of(outputs_, has_results)) return OkStatus();
  const Shape& shape = context_.input(0).shape();
  const double side = 4.0 + shape.back();
  std::mutex mutex;
  int64_t first_failed = batch_.num_elements();
  Status failure;
  context_.pool().ParallelFor(
      first_failed, side * side * shape[shape.rank() - 2], [&](int64_t begin, int64_t end) {
        for (int64_t item = begin; item < end; ++item) {
          const Status status = body(item);
          if (status.ok()) continue;
          const std::lock_guard lock(mutex);
          if (item < first_failed) {
            first_failed = item;
            failure = batch_.rank() == 0 ? status : WithContext(status, Cat("matrix ", item));
          }
          return;
        }
      });
  return failure;
}

int64_t MatrixBatch::InputOffset(const Shape& shape, int64_t item) const {
  int64_t offset = 0;
  int64_t stride = shape.Product(shape.rank() - 2, shape.rank());
  for (int axis = shape.rank() - 3, outer = batch_.rank() - 1; axis >= 0; --axis, --outer) {
    if (shape[axis] != 1) offset += item % batch_[outer] * stride;
    item /= batch_[outer];
    stride *= shape[axis];
  }
  return offset;
}

void MatrixOp::Register(Registry& registry) const {
  const auto declare = [&](std::string_view prefix, std::string_view allowed) {
    OpBuilder op = registry.Op(Cat(prefix, signature));
    op.Attrs(Cat("T: ", allowed)).Shape(shape).Kernel(kernel).Gradient(gradient);
    op.ComputeAs("T", DecompositionType);
    if (!attrs.empty()) op.Attrs(attrs);
  };
  declare("", types);
  if (has_old_name) declare("Batch", "{wide_floats, complexes}");
}

}  // namespace thaw::impl
