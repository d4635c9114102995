// The Einsum ops, and their gradients.
#include <map>
#include <utility>
#include <vector>

#include "core/op.h"
#include "kernels/product/einsum_kernel.h"
#include "kernels/product/ops.h"

namespace thaw::impl {
namespace {

Status EinsumShape(ShapeContext& context) {
  THAW_ASSIGN_OR_RETURN(
      const EinsumEquation equation,
      EinsumEquation::Parse(context.attrs().String("equation"), context.num_inputs()));
  std::vector<Shape> shapes;
  for (int i = 0; i < context.num_inputs(); ++i) {
    const PartialShape& input = context.input(i);
    if (!input.has_rank() && equation.has_ellipsis(i)) return OkStatus();
    shapes.push_back(input.has_rank() ? input.dims() : equation.UnknownSizes(i));
  }
  THAW_ASSIGN_OR_RETURN(const EinsumAxes axes, equation.Bind(shapes));
  context.Set(0, axes.output_shape);
  return OkStatus();
}

// A multiplication and an addition for each combination of labels.
double FlopsOfEquation(const OpCall& call, std::span<const Shape> operands) {
  const StatusOr<EinsumEquation> equation =
      EinsumEquation::Parse(call.attrs.String("equation"), std::ssize(operands));
  const StatusOr<EinsumAxes> axes = equation.ok() ? equation->Bind(operands) : equation.status();
  if (!axes.ok()) return 0;
  std::map<int64_t, int64_t> sizes;
  for (int i = 0; i < std::ssize(operands); ++i) {
    for (int axis = 0; axis < operands[i].rank(); ++axis) {
      int64_t& size = sizes.try_emplace(axes->inputs[i][axis], 1).first->second;
      if (size == 1) size = operands[i][axis];
    }
  }
  auto flops = static_cast<double>(operands.size());
  for (const auto& [label, size] : sizes) flops *= size;
  return flops;
}

double EinsumFlops(const OpCall& call, std::span<const Shape> inputs,
                   std::span<const Shape> /*outputs*/) {
  return FlopsOfEquation(call, inputs);
}

double EinsumBackpropFlops(const OpCall& call, std::span<const Shape> inputs,
                           std::span<const Shape> outputs) {
  std::vector<Shape> operands(inputs.begin() + 2, inputs.end());
  operands.insert(call.attrs.Int("operand") == 0 ? operands.begin() : operands.end(), outputs[0]);
  return FlopsOfEquation(call, operands);
}

// `factors` are the output's gradient and any other operand.
Term EinsumBackprop(GradientContext& context, int64_t operand, Term like,
                    std::vector<Term> factors) {
  factors.insert(factors.begin(), context.ShapeOf(like));
  return context.Op(
      "_EinsumBackprop", std::move(factors),
      {{"equation", context.attrs().Get("equation")}, {"operand", Attr::Int(operand)}});
}

Status EinsumGradient(GradientContext& context) {
  for (int i = 0; i < context.num_inputs(); ++i) {
    std::vector<Term> factors = {context.gradient()};
    if (context.num_inputs() == 2) factors.push_back(context.Conj(context.input(1 - i)));
    context.Set(i, EinsumBackprop(context, i, context.input(i), std::move(factors)));
  }
  return OkStatus();
}

Status EinsumBackpropGradient(GradientContext& context) {
  THAW_RETURN_IF_ERROR(
      EinsumEquation::Parse(context.attrs().String("equation"), context.num_inputs() - 1).status());
  std::vector<Term> operands = {context.gradient()};
  if (context.num_inputs() == 3) {
    const int64_t other = context.attrs().Int("operand") == 0 ? 1 : 0;
    operands.insert(operands.begin() + other, context.Conj(context.input(2)));
    context.Set(2, EinsumBackprop(context, other, context.input(2),
                                  {context.Conj(context.input(1)), context.gradient()}));
  }
  context.Set(1, context.Op("Einsum", std::move(operands), context.attrs()));
  return OkStatus();
}

}  // namespace

void RegisterEinsumOp(Registry& registry) {
  registry.Op("Einsum(inputs: N * T) -> (output: T)")
      .Attrs("equation: string; N: int >= 1; T: numbers")
      .Shape(EinsumShape)
      .Flops(EinsumFlops)
      .Kernel<EinsumKernel>()
      .ComputeAs("T", WidenNarrow)
      .Gradient(EinsumGradient);
  registry.Op("_EinsumBackprop(sizes: int32, factors: N * T) -> (output: T)")
      .Attrs("equation: string; operand: int >= 0; N: int >= 1; T: numbers")
      .Shape(ShapeSpelledByInput)
      .Flops(EinsumBackpropFlops)
      .Kernel<EinsumBackpropKernel>()
      .ComputeAs("T", WidenNarrow)
      .Gradient(EinsumBackpropGradient);
}

}  // namespace thaw::impl
