// Einsum: lays each operand out as a stack of matrices, multiplies, and lays out the result.
#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "core/op.h"
#include "kernels/array/strided_view.h"
#include "kernels/product/batch_product.h"
#include "kernels/product/einsum_equation.h"
#include "kernels/product/ops.h"

namespace thaw::impl {
namespace {

bool HasLabel(const Labels& labels, int64_t label) {
  return std::ranges::find(labels, label) != labels.end();
}

// Those of `labels` that pass the test, each once.
template <typename Test>
Labels LabelsWhere(const Labels& labels, const Test& test) {
  Labels chosen;
  for (const int64_t label : labels) {
    if (test(label) && !HasLabel(chosen, label)) chosen.push_back(label);
  }
  return chosen;
}

Labels JoinLabels(Labels first, const Labels& second, const Labels& third = {}) {
  first.Append(second);
  first.Append(third);
  return first;
}

struct LabelledTensor {
  // A label that the tensor lacks has size one.
  Shape SizesOf(const Labels& wanted) const {
    Shape sizes;
    for (const int64_t label : wanted) {
      const int64_t axis = std::ranges::find(labels, label) - labels.begin();
      sizes.push_back(axis < labels.rank() ? tensor.dim(axis) : 1);
    }
    return sizes;
  }

  // A label on several axes steps along their diagonal.
  StridedView ViewOf(const Labels& wanted) const {
    const Shape own = tensor.shape().Strides();
    Shape strides = Shape::Filled(wanted.rank(), 0);
    for (int i = 0; i < wanted.rank(); ++i) {
      for (int axis = 0; axis < labels.rank(); ++axis) {
        if (labels[axis] == wanted[i]) strides[i] += own[axis];
      }
    }
    return {SizesOf(wanted), strides};
  }

  // Axes of size one can stand anywhere.
  bool IsLaidOutAs(const Labels& order) const {
    const auto long_axes = [&](const Labels& all) {
      Labels kept;
      for (const int64_t label : all) {
        if (SizesOf({label})[0] != 1) kept.push_back(label);
      }
      return kept;
    };
    return long_axes(labels) == long_axes(order);
  }

  Tensor tensor;
  Labels labels;
};

// `order` has all the labels of `from`. Where it repeats one, zeros surround a diagonal.
Tensor Rearranged(const LabelledTensor& from, const Labels& order, ThreadPool& pool) {
  const Labels axes = LabelsWhere(order, [](int64_t /*label*/) { return true; });
  const bool repeats = axes.rank() < order.rank();
  if (!repeats && from.IsLaidOutAs(order)) return from.tensor.Reshaped(from.SizesOf(order));
  LabelledTensor to = {Tensor(from.tensor.dtype(), from.SizesOf(order)), order};
  if (repeats) ZeroElements(to.tensor, 0, to.tensor.size());
  CopyView(from.tensor, from.ViewOf(axes), to.tensor, to.ViewOf(axes), pool);
  return to.tensor;
}

// Sums over the labels that are not in `needed`.
LabelledTensor SumUnneeded(const LabelledTensor& x, const Labels& needed, ThreadPool& pool) {
  const Labels summed = LabelsWhere(x.labels, [&](int64_t l) { return !HasLabel(needed, l); });
  if (summed.rank() == 0) return x;
  const Labels kept = LabelsWhere(x.labels, [&](int64_t l) { return HasLabel(needed, l); });
  const int64_t rows = x.SizesOf(kept).num_elements();
  const int64_t terms = x.SizesOf(summed).num_elements();
  const Tensor matrix = Rearranged(x, JoinLabels(kept, summed), pool).Reshaped({rows, terms});
  Tensor ones(DType::kInt32, {terms, 1});
  std::ranges::fill(ones.values<int32_t>(), 1);
  Tensor sums(matrix.dtype(), {rows, 1});
  MultiplyStacks({matrix}, {Convert(ones, matrix.dtype())}, nullptr, {}, sums, pool);
  return {sums.Reshaped(x.SizesOf(kept)), kept};
}

// The axes of one operand of the product.
struct StackLabels {
  const Labels& batch;
  const Labels& rows;
  const Labels& columns;
};

Shape StackShape(const LabelledTensor& x, const StackLabels& labels) {
  return JoinLabels(x.SizesOf(labels.batch), {x.SizesOf(labels.rows).num_elements(),
                                              x.SizesOf(labels.columns).num_elements()});
}

// Returns the stack, and whether its matrices are transposed, which may save a copy.
std::pair<Tensor, bool> ToStack(const LabelledTensor& x, const StackLabels& labels,
                                ThreadPool& pool) {
  const Labels order = JoinLabels(labels.batch, labels.rows, labels.columns);
  if (!x.IsLaidOutAs(order) &&
      x.IsLaidOutAs(JoinLabels(labels.batch, labels.columns, labels.rows))) {
    return {x.tensor.Reshaped(StackShape(x, {labels.batch, labels.columns, labels.rows})), true};
  }
  return {Rearranged(x, order, pool).Reshaped(StackShape(x, labels)), false};
}

// The parts that labels play in the product of two operands. Those of the right operand keep
// its order, so that weights are rarely copied.
struct LabelRoles {
  LabelRoles(const Labels& left, const Labels& right, const Labels& output)
      : batch(LabelsWhere(output,
                          [&](int64_t l) { return HasLabel(left, l) && HasLabel(right, l); })),
        rows(LabelsWhere(left,
                         [&](int64_t l) { return HasLabel(output, l) && !HasLabel(right, l); })),
        inner(LabelsWhere(right,
                          [&](int64_t l) { return HasLabel(left, l) && !HasLabel(output, l); })),
        columns(LabelsWhere(
            right, [&](int64_t l) { return HasLabel(output, l) && !HasLabel(left, l); })) {}

  Labels batch;
  Labels rows;
  Labels inner;
  Labels columns;
};

// `packed`, unless null, stands for the elements of `right`.
StatusOr<LabelledTensor> Contract(const LabelledTensor& left, const LabelledTensor& right,
                                  const Labels& output, const PackedMatrix* packed,
                                  ThreadPool& pool) {
  const LabelRoles roles(left.labels, right.labels, output);
  const LabelledTensor x = SumUnneeded(left, JoinLabels(right.labels, output), pool);
  const LabelledTensor y = SumUnneeded(right, JoinLabels(left.labels, output), pool);
  const auto [a, transpose_a] = ToStack(x, {roles.batch, roles.rows, roles.inner}, pool);
  const StackLabels b_labels = {roles.batch, roles.inner, roles.columns};
  const auto [b, transpose_b] = packed == nullptr
                                    ? ToStack(y, b_labels, pool)
                                    : std::pair(y.tensor.Reshaped(StackShape(y, b_labels)), false);
  THAW_ASSIGN_OR_RETURN(const Shape shape, StackProductShape({a, transpose_a}, {b, transpose_b}));
  Tensor product(a.dtype(), shape);
  MultiplyStacks({a, transpose_a}, {b, transpose_b}, packed, {}, product, pool);
  return LabelledTensor{
      product.Reshaped(JoinLabels(shape.Slice(0, roles.batch.rank()), x.SizesOf(roles.rows),
                                  y.SizesOf(roles.columns))),
      JoinLabels(roles.batch, roles.rows, roles.columns)};
}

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

class EinsumKernel final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    const int inputs = static_cast<int>(context.call().input_types.size());
    THAW_ASSIGN_OR_RETURN(equation_,
                          EinsumEquation::Parse(context.attrs().String("equation"), inputs));
    if (inputs == 2 && context.constant(1) != nullptr) PackWeights(context);
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    std::vector<Shape> shapes(context.num_inputs());
    for (int i = 0; i < context.num_inputs(); ++i) shapes[i] = context.input(i).shape();
    THAW_ASSIGN_OR_RETURN(const EinsumAxes axes, equation_.Bind(shapes));
    LabelledTensor result = {context.input(0), axes.inputs[0]};
    if (context.num_inputs() == 1) {
      result = SumUnneeded(result, axes.output, context.pool());
    } else {
      THAW_ASSIGN_OR_RETURN(result, Contract(result, {context.input(1), axes.inputs[1]},
                                             axes.output, packed_.get(), context.pool()));
    }
    context.SetOutput(0, Rearranged(result, axes.output, context.pool()));
    return OkStatus();
  }

 private:
  // Packs a right operand that is one matrix, whatever the shape of the left.
  void PackWeights(PrepareContext& context) {
    const Tensor& weights = *context.constant(1);
    if (weights.dtype() != DType::kFloat || equation_.has_ellipsis(1)) return;
    const StatusOr<EinsumAxes> axes =
        equation_.Bind(std::array{equation_.UnknownSizes(0), weights.shape()});
    if (!axes.ok()) return;
    const LabelledTensor y = {weights, axes->inputs[1]};
    const LabelRoles roles(axes->inputs[0], y.labels, axes->output);
    if (roles.inner.rank() + roles.columns.rank() != weights.rank()) return;
    const auto [matrix, transposed] =
        ToStack(y, {roles.batch, roles.inner, roles.columns}, context.pool());
    const MatrixStack b = {matrix, transposed};
    if (!CanBePacked(b)) return;
    packed_ = context.Derive<PackedMatrix>(1, context.attrs().String("equation"), [&] {
      return PackedMatrix(b.FloatMatrix(0), &context.pool());
    });
    context.ReleaseConstant(1);
  }

  EinsumEquation equation_;
  std::shared_ptr<const PackedMatrix> packed_;
};

// The gradient of one operand, from its sizes, the output's gradient and any other operand.
// Nothing is conjugated.
class EinsumBackpropKernel final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    const int64_t operands = context.attrs().Int("N");
    THAW_ASSIGN_OR_RETURN(equation_,
                          EinsumEquation::Parse(context.attrs().String("equation"), operands));
    operand_ = context.attrs().Int("operand");
    THAW_REQUIRE(operand_ < operands, "the equation has no operand ", operand_);
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    std::vector<Shape> shapes(context.num_inputs() - 1);
    THAW_ASSIGN_OR_RETURN(shapes[operand_], ShapeFromTensor(context.input(0), "sizes"));
    if (shapes.size() == 2) shapes[1 - operand_] = context.input(2).shape();
    THAW_ASSIGN_OR_RETURN(const EinsumAxes axes, equation_.Bind(shapes));
    THAW_REQUIRE(context.input(1).shape() == axes.output_shape, "the gradient must have shape ",
                 axes.output_shape, ", but has ", context.input(1).shape());
    const Labels& labels = axes.inputs[operand_];
    const auto size_of = [&](int64_t label) {
      return shapes[operand_][std::ranges::find(labels, label) - labels.begin()];
    };
    // Leaving out the axes that the operand may have been broadcast along sums over them.
    const Labels kept = LabelsWhere(labels, [&](int64_t l) { return l >= 0 || size_of(l) != 1; });
    THAW_ASSIGN_OR_RETURN(const LabelledTensor sums, SumOnto(kept, axes, context));
    // The gradient repeats along a label that only this operand has.
    StridedView view = sums.ViewOf(kept);
    std::ranges::transform(kept, view.shape.begin(), size_of);
    context.SetOutput(
        0, Rearranged({ReadView(sums.tensor, view, context.pool()), kept}, labels, context.pool()));
    return OkStatus();
  }

 private:
  StatusOr<LabelledTensor> SumOnto(const Labels& kept, const EinsumAxes& axes,
                                   KernelContext& context) const {
    LabelledTensor left = {context.input(1), axes.output};
    if (axes.inputs.size() == 1) return SumUnneeded(left, kept, context.pool());
    LabelledTensor right = {context.input(2), axes.inputs[1 - operand_]};
    // With the last label among its columns, the product mostly needs no rearranging.
    if (kept.rank() > 0 && !HasLabel(right.labels, kept.back())) std::swap(left, right);
    return Contract(left, right, kept, nullptr, context.pool());
  }

  EinsumEquation equation_;
  int64_t operand_ = 0;
};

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
      .Kernel<EinsumKernel>()
      .ComputeAs("T", WidenNarrow)
      .Gradient(EinsumGradient);
  registry.Op("_EinsumBackprop(sizes: int32, factors: N * T) -> (output: T)")
      .Attrs("equation: string; operand: int >= 0; N: int >= 1; T: numbers")
      .Shape(ShapeSpelledByInput)
      .Kernel<EinsumBackpropKernel>()
      .ComputeAs("T", WidenNarrow)
      .Gradient(EinsumBackpropGradient);
}

}  // namespace thaw::impl
