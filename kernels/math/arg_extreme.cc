// Where along an axis the largest or smallest element stands.
#include <functional>
#include <utility>

#include "core/op.h"
#include "kernels/math/axis_split.h"
#include "kernels/math/ops.h"
#include "kernels/math/scalar_math.h"

namespace thaw::impl {
namespace {

Status ArgExtremeShape(ShapeContext& context) {
  const PartialShape& input = context.input(0);
  const Tensor* dimension = context.value(1);
  if (!input.has_rank() || dimension == nullptr || dimension->size() != 1) {
    context.Set(0, PartialShape::OfRank(input.rank() - 1));
    return OkStatus();
  }
  THAW_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(IntAt(*dimension), input.rank()));
  Shape dims = input.dims();
  dims.Erase(axis);
  context.Set(0, std::move(dims));
  return OkStatus();
}

// The first of equal elements wins. NaN never does, and a line of nothing else gives 0.
template <typename Better, typename T>
int64_t PositionOfBest(const T* x, int64_t length, int64_t stride) {
  int64_t i = 0;
  while (i < length && IsNanElement(x[i * stride])) ++i;
  if (i == length) return 0;
  int64_t position = i;
  for (T best = x[i * stride]; i < length; ++i) {
    if (Better()(x[i * stride], best)) [[unlikely]] {
      best = x[i * stride];
      position = i;
    }
  }
  return position;
}

template <typename Better>
Status ArgExtreme(KernelContext& context) {
  const Tensor& x = context.input(0);
  THAW_ASSIGN_OR_RETURN(const AxisSplit split, AxisSplit::OfNonEmpty(x.shape(), context.input(1)));
  Shape shape = x.shape();
  shape.Erase(split.axis);
  Tensor positions(DType::kInt64, std::move(shape));
  THAW_RETURN_IF_ERROR(Dispatch<kComputeReals | DType::kBool>(x.dtype(), [&]<typename T>() {
    context.pool().ParallelFor(positions.size(), split.length, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t first = i / split.inner * split.length * split.inner + i % split.inner;
        positions.data<int64_t>()[i] =
            PositionOfBest<Better>(x.data<T>() + first, split.length, split.inner);
      }
    });
  }));
  context.SetOutput(0, Convert(positions, context.output_type(0)));
  return OkStatus();
}

}  // namespace

void RegisterArgExtremes(Registry& registry) {
  registry.Op("ArgMax(input: T, dimension: Tidx) -> (output: output_type)")
      .Attrs("T: {reals, quantized, bool}; Tidx: {int16, indices} = int32")
      .Attrs("output_type: {int16, uint16, indices} = int64")
      .Shape(ArgExtremeShape)
      .Kernel(ArgExtreme<std::greater<>>)
      .ComputeAs("T", WidenNarrow);
  registry.Op("ArgMin(input: T, dimension: Tidx) -> (output: output_type)")
      .Attrs("T: {reals, quantized, bool}; Tidx: indices = int32; output_type: indices = int64")
      .Shape(ArgExtremeShape)
      .Kernel(ArgExtreme<std::less<>>)
      .ComputeAs("T", WidenNarrow);
}

}  // namespace thaw::impl
