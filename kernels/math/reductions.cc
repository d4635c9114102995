// Sum, Mean, Max and the other ops that reduce a list of axes.
#include <cmath>
#include <type_traits>
#include <utility>

#include "core/op.h"
#include "kernels/math/arithmetic.h"
#include "kernels/math/ops.h"
#include "kernels/math/reduce.h"

namespace thaw::impl {
namespace {

// A flag for each of `rank` axes.
StatusOr<Shape> FlagAxes(const Tensor& axes, int rank) {
  Shape reduced = Shape::Filled(rank, 0);
  for (int64_t i = 0; i < axes.size(); ++i) {
    THAW_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(IntAt(axes, i), rank));
    THAW_REQUIRE(reduced[axis] == 0, "axis ", axis, " is listed twice");
    reduced[axis] = 1;
  }
  return reduced;
}

Shape ReducedShape(const Shape& input, const Shape& reduced, bool keep_dims) {
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (reduced[axis] == 0) {
      shape.push_back(input[axis]);
    } else if (keep_dims) {
      shape.push_back(1);
    }
  }
  return shape;
}

Status ReductionShape(ShapeContext& context) {
  const PartialShape& input = context.input(0);
  if (!input.has_rank()) return OkStatus();
  const bool keep_dims = context.attrs().Bool("keep_dims");
  if (const Tensor* axes = context.value(1)) {
    THAW_ASSIGN_OR_RETURN(const Shape reduced, FlagAxes(*axes, input.rank()));
    context.Set(0, ReducedShape(input.dims(), reduced, keep_dims));
  } else if (keep_dims) {
    context.Set(0, PartialShape::OfRank(input.rank()));
  } else if (const PartialShape& list = context.input(1);
             list.is_complete() && list.dims().num_elements() <= input.rank()) {
    context.Set(0, PartialShape::OfRank(input.rank() - list.dims().num_elements()));
  }
  return OkStatus();
}

class ReductionKernel : public Kernel {
 public:
  explicit ReductionKernel(ReductionFinder find = SumLoops) : find_(find) {}

  Status Prepare(PrepareContext& context) override {
    loops_ = find_(context.call().input_types[0]);
    keep_dims_ = context.attrs().Bool("keep_dims");
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    return Reduce(context.input(0), context).status();
  }

 protected:
  // Reduces `x`, which has the shape of the first input, into the output.
  StatusOr<Tensor*> Reduce(const Tensor& x, KernelContext& context) const {
    THAW_ASSIGN_OR_RETURN(const Shape reduced, FlagAxes(context.input(1), x.rank()));
    Shape shape = ReducedShape(x.shape(), reduced, keep_dims_);
    return &context.SetOutput(0, ReduceAxes(loops_, x, reduced, std::move(shape), context.pool()));
  }

 private:
  ReductionFinder find_;
  ReductionLoops loops_;
  bool keep_dims_ = false;
};

// The sum of integers must not wrap before it is divided.
DType WidenForMean(DType dtype) { return dtype == DType::kUint64 ? dtype : WidenToInt64(dtype); }

template <typename T>
void DivideAll(std::span<T> sums, int64_t count) {
  if constexpr (kIsComplex<T>) {
    for (T& sum : sums) sum /= static_cast<typename T::value_type>(count);
  } else {
    for (T& sum : sums) sum /= static_cast<T>(count);
  }
}

class MeanKernel final : public ReductionKernel {
 public:
  Status Run(KernelContext& context) const override {
    const Tensor& x = context.input(0);
    THAW_ASSIGN_OR_RETURN(Tensor* const sums, Reduce(x, context));
    // This also covers an output that is a view of the input, and so not ours to write.
    if (sums->size() == x.size() || sums->size() == 0) return OkStatus();
    // The mean of nothing is NaN for floats, and zero for the rest.
    if (x.size() == 0 && !kFloats.contains(x.dtype())) return OkStatus();
    return Dispatch<kComputeTypes - DType::kInt32>(
        x.dtype(), [&]<typename T>() { DivideAll(sums->values<T>(), x.size() / sums->size()); });
  }
};

class EuclideanNormKernel final : public ReductionKernel {
 public:
  Status Run(KernelContext& context) const override {
    const Tensor& x = context.input(0);
    Tensor squares(x.dtype(), x.shape());
    ApplyLoop(SquaredMagnitude().For(x.dtype()), x, squares, context.pool());
    THAW_ASSIGN_OR_RETURN(Tensor* const sums, Reduce(squares, context));
    return Dispatch<kComputeTypes>(x.dtype(), [&]<typename T>() {
      for (T& sum : sums->values<T>()) {
        if constexpr (std::is_integral_v<T>) {
          sum = static_cast<T>(std::sqrt(static_cast<std::make_unsigned_t<T>>(sum)));
        } else {
          sum = std::sqrt(std::real(sum));
        }
      }
    });
  }
};

OpBuilder ReductionOp(Registry& registry, std::string_view name, std::string_view element = "T") {
  OpBuilder op = registry.Op(
      Cat(name, "(input: ", element, ", reduction_indices: Tidx) -> (output: ", element, ")"));
  op.Attrs("keep_dims: bool = false; Tidx: indices = int32").Shape(ReductionShape);
  return op;
}

}  // namespace

void RegisterReductions(Registry& registry) {
  constexpr std::string_view kAnyNumber = "T: {numbers, quantized}";
  constexpr std::string_view kAnyReal = "T: {reals, quantized}";
  ReductionOp(registry, "Sum")
      .Attrs(kAnyNumber)
      .Kernel<ReductionKernel>(SumLoops)
      .ComputeAs("T", WidenNarrow);
  ReductionOp(registry, "Prod")
      .Attrs(kAnyNumber)
      .Kernel<ReductionKernel>(ProductLoops)
      .ComputeAs("T", WidenNarrow);
  ReductionOp(registry, "Mean").Attrs(kAnyNumber).Kernel<MeanKernel>().ComputeAs("T", WidenForMean);
  ReductionOp(registry, "EuclideanNorm")
      .Attrs(kAnyNumber)
      .Kernel<EuclideanNormKernel>()
      .ComputeAs("T", WidenNarrow);
  ReductionOp(registry, "Max")
      .Attrs(kAnyReal)
      .Kernel<ReductionKernel>(MaxLoops)
      .ComputeAs("T", WidenHalves);
  ReductionOp(registry, "Min")
      .Attrs(kAnyReal)
      .Kernel<ReductionKernel>(MinLoops)
      .ComputeAs("T", WidenHalves);
  ReductionOp(registry, "Any", "bool").Kernel<ReductionKernel>(MaxLoops);
  ReductionOp(registry, "All", "bool").Kernel<ReductionKernel>(MinLoops);
}

}  // namespace thaw::impl
