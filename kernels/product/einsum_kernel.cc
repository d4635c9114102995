// Lays each operand out as a stack of matrices, multiplies, and lays out the result.
#include "kernels/product/einsum_kernel.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "kernels/array/strided_view.h"

namespace thaw::impl {
namespace {

struct EinsumDevice {
  ThreadPool& pool() const { return device.pool(); }
  Tensor Allocate(DType dtype, Shape shape) const {
    return {dtype, std::move(shape), device.allocator()};
  }
  void Multiply(const MatrixStack& a, const MatrixStack& b, const PackedMatrix* packed,
                Tensor& output) const {
    if (product != nullptr) return product(device, a, b, output);
    MultiplyStacks(a, b, packed, {}, output, pool());
  }

  Device& device;
  StackProduct product;
};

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
Tensor Rearranged(const LabelledTensor& from, const Labels& order, const EinsumDevice& device) {
  const Labels axes = LabelsWhere(order, [](int64_t /*label*/) { return true; });
  const bool repeats = axes.rank() < order.rank();
  if (!repeats && from.IsLaidOutAs(order)) return from.tensor.Reshaped(from.SizesOf(order));
  LabelledTensor to = {device.Allocate(from.tensor.dtype(), from.SizesOf(order)), order};
  if (repeats) ZeroElements(to.tensor, 0, to.tensor.size());
  CopyView(from.tensor, from.ViewOf(axes), to.tensor, to.ViewOf(axes), device.pool());
  return to.tensor;
}

// Sums over the labels that are not in `needed`.
LabelledTensor SumUnneeded(const LabelledTensor& x, const Labels& needed,
                           const EinsumDevice& device) {
  const Labels summed = LabelsWhere(x.labels, [&](int64_t l) { return !HasLabel(needed, l); });
  if (summed.rank() == 0) return x;
  const Labels kept = LabelsWhere(x.labels, [&](int64_t l) { return HasLabel(needed, l); });
  const int64_t rows = x.SizesOf(kept).num_elements();
  const int64_t terms = x.SizesOf(summed).num_elements();
  const Tensor matrix = Rearranged(x, JoinLabels(kept, summed), device).Reshaped({rows, terms});
  Tensor ones = device.Allocate(matrix.dtype(), {terms, 1});
  FillView(ones, StridedView::Whole(ones.shape()), Convert(Tensor::Scalar(1), ones.dtype()),
           device.pool());
  Tensor sums = device.Allocate(matrix.dtype(), {rows, 1});
  device.Multiply({matrix}, {ones}, nullptr, sums);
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
                                const EinsumDevice& device) {
  const Labels order = JoinLabels(labels.batch, labels.rows, labels.columns);
  if (!x.IsLaidOutAs(order) &&
      x.IsLaidOutAs(JoinLabels(labels.batch, labels.columns, labels.rows))) {
    return {x.tensor.Reshaped(StackShape(x, {labels.batch, labels.columns, labels.rows})), true};
  }
  return {Rearranged(x, order, device).Reshaped(StackShape(x, labels)), false};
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
                                  const EinsumDevice& device) {
  const LabelRoles roles(left.labels, right.labels, output);
  const LabelledTensor x = SumUnneeded(left, JoinLabels(right.labels, output), device);
  const LabelledTensor y = SumUnneeded(right, JoinLabels(left.labels, output), device);
  const auto [a, transpose_a] = ToStack(x, {roles.batch, roles.rows, roles.inner}, device);
  const StackLabels b_labels = {roles.batch, roles.inner, roles.columns};
  const auto [b, transpose_b] = packed == nullptr
                                    ? ToStack(y, b_labels, device)
                                    : std::pair(y.tensor.Reshaped(StackShape(y, b_labels)), false);
  THAW_ASSIGN_OR_RETURN(const Shape shape, StackProductShape({a, transpose_a}, {b, transpose_b}));
  Tensor product = device.Allocate(a.dtype(), shape);
  device.Multiply({a, transpose_a}, {b, transpose_b}, packed, product);
  return LabelledTensor{
      product.Reshaped(JoinLabels(shape.Slice(0, roles.batch.rank()), x.SizesOf(roles.rows),
                                  y.SizesOf(roles.columns))),
      JoinLabels(roles.batch, roles.rows, roles.columns)};
}

// The gradient of `operand`, summed over all labels but the `kept`.
StatusOr<LabelledTensor> SumOnto(const Labels& kept, const EinsumAxes& axes, int64_t operand,
                                 const KernelContext& context, const EinsumDevice& device) {
  LabelledTensor left = {context.input(1), axes.output};
  if (axes.inputs.size() == 1) return SumUnneeded(left, kept, device);
  LabelledTensor right = {context.input(2), axes.inputs[1 - operand]};
  // With the last label among its columns, the product mostly needs no rearranging.
  if (kept.rank() > 0 && !HasLabel(right.labels, kept.back())) std::swap(left, right);
  return Contract(left, right, kept, nullptr, device);
}

}  // namespace

Status EinsumKernel::Prepare(PrepareContext& context) {
  const int inputs = static_cast<int>(context.call().input_types.size());
  THAW_ASSIGN_OR_RETURN(equation_,
                        EinsumEquation::Parse(context.attrs().String("equation"), inputs));
  if (product_ == nullptr && inputs == 2 && context.constant(1) != nullptr) PackWeights(context);
  return OkStatus();
}

Status EinsumKernel::Run(KernelContext& context) const {
  const EinsumDevice device = {context.device(), product_};
  std::vector<Shape> shapes(context.num_inputs());
  for (int i = 0; i < context.num_inputs(); ++i) shapes[i] = context.input(i).shape();
  THAW_ASSIGN_OR_RETURN(const EinsumAxes axes, equation_.Bind(shapes));
  LabelledTensor result = {context.input(0), axes.inputs[0]};
  if (context.num_inputs() == 1) {
    result = SumUnneeded(result, axes.output, device);
  } else {
    THAW_ASSIGN_OR_RETURN(result, Contract(result, {context.input(1), axes.inputs[1]}, axes.output,
                                           packed_.get(), device));
  }
  context.SetOutput(0, Rearranged(result, axes.output, device));
  return OkStatus();
}

// Packs a right operand that is one matrix, whatever the shape of the left.
void EinsumKernel::PackWeights(PrepareContext& context) {
  const Tensor& weights = *context.constant(1);
  if (weights.dtype() != DType::kFloat || equation_.has_ellipsis(1)) return;
  const StatusOr<EinsumAxes> axes =
      equation_.Bind(std::array{equation_.UnknownSizes(0), weights.shape()});
  if (!axes.ok()) return;
  const LabelledTensor y = {weights, axes->inputs[1]};
  const LabelRoles roles(axes->inputs[0], y.labels, axes->output);
  if (roles.inner.rank() + roles.columns.rank() != weights.rank()) return;
  const auto [matrix, transposed] =
      ToStack(y, {roles.batch, roles.inner, roles.columns}, {context.device(), nullptr});
  const MatrixStack b = {matrix, transposed};
  if (!CanBePacked(b)) return;
  packed_ = context.Derive<PackedMatrix>(1, context.attrs().String("equation"), [&] {
    return PackedMatrix(b.FloatMatrix(0), &context.pool());
  });
  context.ReleaseConstant(1);
}

Status EinsumBackpropKernel::Prepare(PrepareContext& context) {
  const int64_t operands = context.attrs().Int("N");
  THAW_ASSIGN_OR_RETURN(equation_,
                        EinsumEquation::Parse(context.attrs().String("equation"), operands));
  operand_ = context.attrs().Int("operand");
  THAW_REQUIRE(operand_ < operands, "the equation has no operand ", operand_);
  return OkStatus();
}

Status EinsumBackpropKernel::Run(KernelContext& context) const {
  const EinsumDevice device = {context.device(), product_};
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
  THAW_ASSIGN_OR_RETURN(const LabelledTensor sums, SumOnto(kept, axes, operand_, context, device));
  // The gradient repeats along a label that only this operand has.
  StridedView view = sums.ViewOf(kept);
  std::ranges::transform(kept, view.shape.begin(), size_of);
  context.SetOutput(0,
                    Rearranged({ReadView(sums.tensor, view, device.pool()), kept}, labels, device));
  return OkStatus();
}

}  // namespace thaw::impl
