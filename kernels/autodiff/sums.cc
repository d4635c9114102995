// Sums of gradients: over branches, over the iterations of a loop, and over broadcast axes.
#include "kernels/autodiff/sums.h"

#include "core/op.h"
#include "kernels/autodiff/ops.h"
#include "kernels/autodiff/sparse_gradient.h"
#include "kernels/containers/items.h"
#include "kernels/math/reduce.h"
#include "kernels/product/pending_products.h"

namespace thaw::impl {
namespace {

Status EmptyGradient(KernelContext& context) {
  NewSparseGradient(context.SetOutput(0, {}));
  return OkStatus();
}

// A term with no value comes from a branch that was not taken.
Status SumHeld(KernelContext& context) {
  Tensor& sum = context.SetOutput(0, {});
  for (int i = 1; i < context.num_inputs(); ++i) {
    if (!context.input(i).has_value()) continue;
    THAW_RETURN_IF_ERROR(AddGradient(sum, context.TakeInput(i), context.pool()));
  }
  if (!sum.has_value()) {
    THAW_ASSIGN_OR_RETURN(sum,
                          ZeroGradient(context.output_type(0), context.input(0), context.device()));
  }
  return OkStatus();
}

// Belongs to one run, and so to one thread.
struct GradientAccumulator final : Object {
  std::string Describe() const override { return "an accumulator"; }

  Tensor sum;
  PendingProducts pending;
};

Status NewAccumulator(KernelContext& context) {
  context.SetOutput(0, Tensor::Handle(DType::kResource, std::make_shared<GradientAccumulator>()));
  return OkStatus();
}

Status Accumulate(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(auto* accumulator,
                        context.object<GradientAccumulator>(0, "an accumulator"));
  if (context.input(1).dtype() == DType::kVariant) {
    THAW_RETURN_IF_ERROR(SparseGradientOf(context.input(1)).status());
  }
  return AddGradient(accumulator->sum, context.TakeInput(1), context.pool());
}

Status AccumulateProduct(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(auto* accumulator,
                        context.object<GradientAccumulator>(0, "an accumulator"));
  Tensor& sum = accumulator->sum;
  THAW_REQUIRE(sum.dtype() == DType::kFloat && sum.device() == nullptr,
               "the accumulator must already hold floats, on the host");
  return accumulator->pending.Add(context.input(1), context.input(2), /*broadcasts=*/false, sum,
                                  context.pool());
}

double AccumulateProductFlops(const OpCall& /*call*/, std::span<const Shape> inputs,
                              std::span<const Shape> /*outputs*/) {
  return 2.0 * inputs[1].num_elements() * inputs[2][1];
}

HiddenBytes AccumulatedRows(const OpCall& /*call*/, std::span<const Shape> inputs,
                            int /*threads*/) {
  return PendingProducts::Forecast(inputs[1], inputs[2]);
}

Status Accumulated(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(auto* accumulator,
                        context.object<GradientAccumulator>(0, "an accumulator"));
  THAW_RETURN_IF_ERROR(accumulator->pending.Finish(accumulator->sum, context.pool()));
  Tensor& sum = OutputItem(context, 0, accumulator->sum);
  if (!sum.has_value()) {
    THAW_ASSIGN_OR_RETURN(sum,
                          ZeroGradient(context.output_type(0), context.input(1), context.device()));
  }
  THAW_REQUIRE(sum.dtype() == context.output_type(0), "the accumulator holds ", sum, ", not ",
               context.output_type(0));
  return OkStatus();
}

Status SumTo(KernelContext& context) {
  const Tensor& gradient = context.input(0);
  const Tensor& sizes = context.input(1);
  if (sizes.rank() == 1 && std::ranges::equal(gradient.shape(), sizes.values<int32_t>())) {
    context.SetOutput(0, context.TakeInput(0));
    return OkStatus();
  }
  THAW_ASSIGN_OR_RETURN(Shape shape, ShapeFromTensor(sizes, "shape"));
  THAW_ASSIGN_OR_RETURN(const Shape reduced, BroadcastAxes(shape, gradient.shape()));
  context.SetOutput(0, ReduceAxes(SumLoops(gradient.dtype()), gradient, reduced, std::move(shape),
                                  context.pool()));
  return OkStatus();
}

Status SumToGradient(GradientContext& context) {
  context.Set(0,
              context.Op("BroadcastTo", {context.gradient(), context.ShapeOf(context.input(0))}));
  return OkStatus();
}

}  // namespace

StatusOr<Shape> BroadcastAxes(const Shape& shape, const Shape& broadcast) {
  const int added_axes = broadcast.rank() - shape.rank();
  bool fits = added_axes >= 0;
  Shape reduced = Shape::Filled(broadcast.rank(), 1);
  for (int axis = 0; fits && axis < shape.rank(); ++axis) {
    const bool is_kept = shape[axis] == broadcast[added_axes + axis];
    reduced[added_axes + axis] = static_cast<int64_t>(!is_kept);
    fits = is_kept || shape[axis] == 1;
  }
  THAW_REQUIRE(fits, "shape ", shape, " does not broadcast to ", broadcast);
  return reduced;
}

void RegisterGradientSums(Registry& registry) {
  registry.Op("_NoGradient() -> (empty: variant)").Shape(ScalarShapes).Kernel(EmptyGradient);
  // Stateful so that it is never folded.
  registry.Op("_SumHeld(shape: int32, terms: N * T) -> (sum: T)")
      .Attrs(Cat("N: int >= 0; ", kGradientTypes))
      .Traits(kStateful)
      .Shape(UnknownShapes)
      .Kernel(SumHeld);
  registry.Op("_Accumulator() -> (accumulator: resource)")
      .Traits(kStateful)
      .Shape(ScalarShapes)
      .Kernel(NewAccumulator);
  registry.Op("_Accumulate(accumulator: resource, term: T) -> ()")
      .Attrs(kGradientTypes)
      .Traits(kStateful)
      .Shape(UnknownShapes)
      .Kernel(Accumulate);
  // The term is transpose(x) @ y.
  registry.Op("_AccumulateProduct(accumulator: resource, x: float, y: float) -> ()")
      .Traits(kStateful)
      .Shape(UnknownShapes)
      .Flops(AccumulateProductFlops)
      .Hides(AccumulatedRows)
      .Kernel(AccumulateProduct);
  registry.Op("_Accumulated(accumulator: resource, shape: int32) -> (sum: T)")
      .Attrs(kGradientTypes)
      .Traits(kStateful)
      .Shape(UnknownShapes)
      .Kernel(Accumulated);
  registry.Op("_SumTo(gradient: T, shape: int32) -> (sum: T)")
      .Attrs("T: {floats, complexes}")
      .Shape(ShapeSpelledByInput<1>)
      .Gradient(SumToGradient)
      .Kernel(SumTo)
      .ComputeAs("T", WidenHalves);
}

}  // namespace thaw::impl
