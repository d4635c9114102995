// Sum, Mean, Max and the other ops that reduce a list of axes.
#include <cmath>
#include <type_traits>
#include <utility>

#include "core/op.h"
#include "kernels/math/arithmetic.h"
#include "kernels/math/chain_rule.h"
#include "kernels/math/ops.h"
#include "kernels/math/reduce.h"
#include "kernels/math/reduced_axes.h"

namespace thaw::impl {
namespace {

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

// Puts back, with size one, the axes that a reduction dropped.
StatusOr<Shape> WithAxesRestored(Shape shape, const Tensor& axes) {
  THAW_ASSIGN_OR_RETURN(const Shape reduced, FlagAxes(axes, shape.rank() + axes.size()));
  for (int axis = 0; axis < reduced.rank(); ++axis) {
    if (reduced[axis] != 0) shape.Insert(axis, 1);
  }
  return shape;
}

Status RestoreAxesShape(ShapeContext& context) {
  if (!context.input(0).has_rank() || context.value(1) == nullptr) return OkStatus();
  THAW_ASSIGN_OR_RETURN(Shape shape, WithAxesRestored(context.input(0).dims(), *context.value(1)));
  context.Set(0, std::move(shape));
  return OkStatus();
}

Status RestoreAxes(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(Shape shape, WithAxesRestored(context.input(0).shape(), context.input(1)));
  context.SetOutput(0, context.TakeInput(0).Reshaped(std::move(shape)));
  return OkStatus();
}

Status RestoreAxesGradient(GradientContext& context) {
  context.Set(0, context.ReshapeLike(context.gradient(), context.input(0)));
  return OkStatus();
}

// Makes a term with the shape of a reduction's output broadcast against its input.
Term AlignedWithInput(GradientContext& context, Term reduced) {
  if (context.attrs().Bool("keep_dims")) return reduced;
  return Apply("_RestoreAxes", reduced, context.input(1));
}

Term SpreadOverInput(GradientContext& context, Term reduced) {
  return Apply("BroadcastTo", AlignedWithInput(context, reduced),
               context.ShapeOf(context.input(0)));
}

Status SumGradient(GradientContext& context) {
  context.Set(0, SpreadOverInput(context, context.gradient()));
  return OkStatus();
}

Status MeanGradient(GradientContext& context) {
  const auto size_of = [&](Term term) {
    return context.Cast(context.Op("Size", {term}, {{"out_type", Attr::Of(DType::kInt64)}}),
                        DType::kDouble);
  };
  const Term dy = context.gradient();
  const Term share = context.Cast(size_of(dy) / size_of(context.input(0)), dy.dtype());
  context.Set(0, SpreadOverInput(context, dy * share));
  return OkStatus();
}

// Elements that tie share the gradient equally.
Status ExtremeGradient(GradientContext& context) {
  const Term x = context.input(0);
  const Term chosen =
      context.Cast(Apply("Equal", x, AlignedWithInput(context, context.output())), x.dtype());
  const Term ties = context.Op("Sum", {chosen, context.input(1)}, context.attrs());
  context.Set(0, chosen * AlignedWithInput(context, context.gradient() / ties));
  return OkStatus();
}

// The norm is real, so only the real part of its gradient counts.
Status EuclideanNormGradient(GradientContext& context) {
  const Term dy = 0.5 * (context.gradient() + context.Conj(context.gradient()));
  context.Set(0, context.input(0) / AlignedWithInput(context, context.output() / dy));
  return OkStatus();
}

// The product of the other elements is that of those before times that of those after. Unlike a
// division, this holds for zeros too.
Status ProdGradient(GradientContext& context) {
  const Term x = context.input(0);
  const Term zero = context.Int(0);
  const Term rank = Apply("Rank", x);
  const Term listed = Apply("Reshape", context.input(1), context.Ints({-1}));
  const Term reduced = Apply("FloorMod", context.Cast(listed, DType::kInt32), rank);
  const Term kept = Apply("ListDiff", context.Op("Range", {zero, rank, context.Int(1)}), reduced);
  const auto size_of = [&](Term axes) {
    return Apply("Prod", Apply("Gather", context.ShapeOf(x), axes), zero);
  };
  const Term order = context.Op("ConcatV2", {reduced, kept, zero});
  const Term ordered = Apply("Transpose", context.Conj(x), order);
  const Term matrix = Apply("Reshape", ordered, Apply("Pack", size_of(reduced), size_of(kept)));
  const auto products = [&](bool after) {
    return context.Op("Cumprod", {matrix, zero},
                      {{"exclusive", Attr::Of(true)}, {"reverse", Attr::Of(after)}});
  };
  const Term others = context.ReshapeLike(products(false) * products(true), ordered);
  context.Set(0, Apply("Transpose", others, Apply("InvertPermutation", order)) *
                     AlignedWithInput(context, context.gradient()));
  return OkStatus();
}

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
      .ComputeAs("T", WidenNarrow)
      .Gradient(SumGradient);
  ReductionOp(registry, "Prod")
      .Attrs(kAnyNumber)
      .Kernel<ReductionKernel>(ProductLoops)
      .ComputeAs("T", WidenNarrow)
      .Gradient(ProdGradient);
  ReductionOp(registry, "Mean")
      .Attrs(kAnyNumber)
      .Kernel<MeanKernel>()
      .ComputeAs("T", WidenForMean)
      .Gradient(MeanGradient);
  ReductionOp(registry, "EuclideanNorm")
      .Attrs(kAnyNumber)
      .Kernel<EuclideanNormKernel>()
      .ComputeAs("T", WidenNarrow)
      .Gradient(EuclideanNormGradient);
  ReductionOp(registry, "Max")
      .Attrs(kAnyReal)
      .Kernel<ReductionKernel>(MaxLoops)
      .ComputeAs("T", WidenHalves)
      .Gradient(ExtremeGradient);
  ReductionOp(registry, "Min")
      .Attrs(kAnyReal)
      .Kernel<ReductionKernel>(MinLoops)
      .ComputeAs("T", WidenHalves)
      .Gradient(ExtremeGradient);
  ReductionOp(registry, "Any", "bool").Kernel<ReductionKernel>(MaxLoops);
  ReductionOp(registry, "All", "bool").Kernel<ReductionKernel>(MinLoops);
  registry.Op("_RestoreAxes(input: T, axes: Tidx) -> (output: T)")
      .Attrs("T: type; Tidx: indices")
      .Shape(RestoreAxesShape)
      .Kernel(RestoreAxes)
      .Gradient(RestoreAxesGradient);
}

}  // namespace thaw::impl
