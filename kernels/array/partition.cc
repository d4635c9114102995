// Dealing rows out to several tensors, and merging them again.
#include "absl/container/inlined_vector.h"
#include "core/op.h"
#include "kernels/array/device_loops.h"
#include "kernels/array/gradient_terms.h"
#include "kernels/array/index_check.h"
#include "kernels/array/register.h"
#include "kernels/array/run_copier.h"

namespace thaw::impl {
namespace {

// The shape of one row of `data`, which must have a row for each of `indices`.
StatusOr<Shape> RowShapeOf(const Shape& data, const Shape& indices) {
  THAW_REQUIRE(
      data.rank() >= indices.rank() && std::equal(indices.begin(), indices.end(), data.begin()),
      "the shape of data, ", data, ", must start with that of its indices, ", indices);
  return data.Slice(indices.rank());
}

PartialShape PartialRowShapeOf(const PartialShape& data, const PartialShape& indices) {
  if (!indices.has_rank() || data.rank() < indices.rank()) return {};
  return data.dims().Slice(indices.rank());
}

Status DynamicPartitionShape(ShapeContext& context) {
  const PartialShape shape =
      ConcatShapes({kUnknown}, PartialRowShapeOf(context.input(0), context.input(1)));
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, shape);
  return OkStatus();
}

Status DynamicPartition(KernelContext& context) {
  const Tensor& data = context.input(0);
  const Tensor& partitions = context.input(1);
  const int count = context.num_outputs();
  THAW_ASSIGN_OR_RETURN(Shape shape, RowShapeOf(data.shape(), partitions.shape()));
  if (DeviceLoops* device = DeviceLoops::For(data)) {
    shape.Insert(0, partitions.size());
    std::vector<Tensor> parts = device->Partition(data.Reshaped(shape), partitions, count);
    for (int i = 0; i < count; ++i) context.SetOutput(i, std::move(parts[i]));
    return OkStatus();
  }
  absl::InlinedVector<int64_t, 32> sizes(count);
  for (int32_t partition : partitions.values<int32_t>()) {
    if (partition < 0 || partition >= count) [[unlikely]] {
      return CheckIndexRange(Indices(partitions), count, "partitions", partitions.shape());
    }
    ++sizes[partition];
  }
  const int64_t width = shape.num_elements();
  shape.Insert(0, 0);
  absl::InlinedVector<char*, 32> ends(count);
  for (int i = 0; i < count; ++i) {
    shape[0] = sizes[i];
    ends[i] = context.Allocate(i, shape).data<char>();
  }
  const int64_t row_bytes = width * SizeOf(data.dtype());
  WithRunCopier(data.dtype(), width, [&, next = ends.data()](auto copy) {
    const char* from = data.data<char>();
    for (int32_t partition : partitions.values<int32_t>()) {
      copy(from, std::exchange(next[partition], next[partition] + row_bytes));
      from += row_bytes;
    }
  });
  return OkStatus();
}

// Deals out the numbers of the rows in the same way, to learn where each one went.
Status DynamicPartitionGradient(GradientContext& context) {
  const Term partitions = context.input(1);
  const Term rows = context.ReshapeLike(CountUpTo(context.Op("Size", {partitions})), partitions);
  std::vector<Term> inputs = context.Ops("DynamicPartition", {rows, partitions},
                                         {{"num_partitions", Attr::Int(context.num_outputs())}});
  for (int i = 0; i < context.num_outputs(); ++i) inputs.push_back(context.gradient(i));
  const Term merged =
      context.Op("DynamicStitch", inputs, {{"N", Attr::Int(context.num_outputs())}});
  context.Set(0, context.ReshapeLike(merged, context.input(0)));
  return OkStatus();
}

// Raises `rows` so that all of `indices` are below it.
Status CoverStitchIndices(const Tensor& indices, int64_t& rows) {
  int32_t lowest = 0;
  int32_t highest = -1;
  for (int32_t index : indices.values<int32_t>()) {
    lowest = std::min(lowest, index);
    highest = std::max(highest, index);
  }
  THAW_REQUIRE(lowest >= 0, "indices holds ", lowest, ", which is negative");
  rows = std::max(rows, int64_t{highest} + 1);
  return OkStatus();
}

Status DynamicStitchShape(ShapeContext& context) {
  const int count = context.num_inputs() / 2;
  PartialShape row;
  int64_t rows = 0;
  bool knows_rows = true;
  for (int i = 0; i < count; ++i) {
    THAW_ASSIGN_OR_RETURN(
        row, MergeShapes(row, PartialRowShapeOf(context.input(count + i), context.input(i))));
    knows_rows &= context.value(i) != nullptr;
    if (knows_rows) THAW_RETURN_IF_ERROR(CoverStitchIndices(*context.value(i), rows));
  }
  context.Set(0, ConcatShapes({knows_rows ? rows : kUnknown}, row));
  return OkStatus();
}

// Finding the source of each row first lets the last of equal indices win on any number of threads.
Status DynamicStitch(KernelContext& context) {
  const int count = context.num_inputs() / 2;
  Shape shape;
  int64_t rows = 0;
  for (int i = 0; i < count; ++i) {
    THAW_ASSIGN_OR_RETURN(const Shape row,
                          RowShapeOf(context.input(count + i).shape(), context.input(i).shape()));
    THAW_REQUIRE(i == 0 || row == shape, "the rows of data[", i, "] have shape ", row,
                 ", but those of data[0] have shape ", shape);
    shape = row;
    THAW_RETURN_IF_ERROR(CoverStitchIndices(context.input(i), rows));
  }
  const int64_t width = shape.num_elements();
  shape.Insert(0, rows);
  Tensor& merged = context.Allocate(0, std::move(shape));
  if (merged.size() == 0) return OkStatus();

  const int64_t row_bytes = width * SizeOf(merged.dtype());
  Tensor addresses = Tensor::Zeros(DType::kUint64, {rows});
  auto* sources = addresses.data<const char*>();
  for (int i = 0; i < count; ++i) {
    const char* from = context.input(count + i).data<char>();
    for (int32_t index : context.input(i).values<int32_t>()) {
      sources[index] = std::exchange(from, from + row_bytes);
    }
  }
  if (DeviceLoops* device = DeviceLoops::For(merged)) {
    device->CollectRows(addresses, merged);
    return OkStatus();
  }
  char* to = merged.data<char>();
  const double cost = 1 + kCyclesPerMovedByte * row_bytes;
  context.pool().ParallelFor(rows, cost, [&](int64_t first, int64_t last) {
    WithRunCopier(merged.dtype(), width, [=, &merged](auto copy) {
      for (int64_t row = first; row < last; ++row) {
        if (sources[row] != nullptr) [[likely]] {
          copy(sources[row], to + row * row_bytes);
        } else {
          ZeroElements(merged, row * width, width);
        }
      }
    });
  });
  return OkStatus();
}

// As in TensorFlow, rows with equal indices all get the gradient, though only the last was kept.
Status DynamicStitchGradient(GradientContext& context) {
  const int count = context.num_inputs() / 2;
  for (int i = 0; i < count; ++i) {
    context.Set(count + i, context.Op("Gather", {context.gradient(), context.input(i)}));
  }
  return OkStatus();
}

}  // namespace

void RegisterArrayPartitionOps(Registry& registry) {
  registry.Op("DynamicPartition(data: T, partitions: int32) -> (outputs: num_partitions * T)")
      .Attrs("num_partitions: int >= 1; T: type")
      .Shape(DynamicPartitionShape)
      .Kernel(DynamicPartition)
      .Gradient(DynamicPartitionGradient);
  for (std::string_view name : {"DynamicStitch", "ParallelDynamicStitch"}) {
    registry.Op(Cat(name, "(indices: N * int32, data: N * T) -> (merged: T)"))
        .Attrs("N: int >= 1; T: type")
        .Shape(DynamicStitchShape)
        .Kernel(DynamicStitch)
        .Gradient(DynamicStitchGradient);
  }
}

}  // namespace thaw::impl
