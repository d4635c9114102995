// Reading and writing the diagonals of matrices.
#include "core/op.h"
#include "kernels/array/device_loops.h"
#include "kernels/array/gradient_terms.h"
#include "kernels/array/register.h"
#include "kernels/array/strided_view.h"
#include "kernels/array/writable.h"

namespace thaw::impl {
namespace {

// Diagonals `lower` to `upper`, where 0 is the main one and those above it are positive. They are
// stored as the rows of a "packed" matrix, highest first, or as a vector where there is only one.
struct DiagonalBand {
  static StatusOr<DiagonalBand> Read(const Tensor* k);  // Null means the main diagonal.

  int64_t count() const { return upper - lower + 1; }
  int packed_axes() const { return lower == upper ? 1 : 2; }
  // From the shape of the matrices, whose sizes may be unknown.
  StatusOr<Shape> PackedShape(const Shape& matrices) const;
  // The reverse. `rows` and `columns` are -1 where they are to be as small as possible.
  StatusOr<Shape> MatrixShape(const Shape& packed, int64_t rows, int64_t columns) const;

  int64_t lower = 0;
  int64_t upper = 0;
};

StatusOr<DiagonalBand> DiagonalBand::Read(const Tensor* k) {
  if (k == nullptr) return DiagonalBand();
  THAW_REQUIRE(k->rank() <= 1 && (k->size() == 1 || k->size() == 2),
               "k must hold one or two values, but has shape ", k->shape());
  const DiagonalBand band{IntAt(*k), IntAt(*k, k->size() - 1)};
  THAW_REQUIRE(band.lower <= band.upper, "k[0] = ", band.lower, " exceeds k[1] = ", band.upper);
  return band;
}

StatusOr<Shape> DiagonalBand::PackedShape(const Shape& matrices) const {
  THAW_REQUIRE(matrices.rank() >= 2, "input must have at least 2 axes, but has shape ",
               PartialShape(matrices));
  const int64_t rows = matrices[matrices.rank() - 2];
  const int64_t columns = matrices.back();
  Shape shape = matrices.Slice(0, matrices.rank() - 2);
  if (count() > 1) shape.push_back(count());
  shape.push_back(kUnknown);
  if (rows < 0 || columns < 0) return shape;
  for (int64_t k : {lower, upper}) {
    THAW_REQUIRE(k == 0 || (-rows < k && k < columns), "a matrix of ", rows, " by ", columns,
                 " has no diagonal ", k);
  }
  shape.back() =
      std::min(rows + std::min<int64_t>(upper, 0), columns - std::max<int64_t>(lower, 0));
  return shape;
}

StatusOr<Shape> DiagonalBand::MatrixShape(const Shape& packed, int64_t rows,
                                          int64_t columns) const {
  const int batch_rank = packed.rank() - packed_axes();
  THAW_REQUIRE(
      batch_rank >= 0 &&
          (count() == 1 || packed[batch_rank] == count() || packed[batch_rank] == kUnknown),
      "diagonal has shape ", PartialShape(packed), ", but must hold ", Count(count(), "diagonal"));
  Shape shape = packed.Slice(0, batch_rank);
  if (packed.back() != kUnknown) {
    const int64_t least_rows = packed.back() - std::min<int64_t>(upper, 0);
    const int64_t least_columns = packed.back() + std::max<int64_t>(lower, 0);
    if (rows == -1 && columns == -1) rows = columns = std::max(least_rows, least_columns);
    if (rows == -1) rows = least_rows;
    if (columns == -1) columns = least_columns;
    THAW_REQUIRE(std::min(rows - least_rows, columns - least_columns) == 0, "diagonals ", lower,
                 " to ", upper, " of length ", packed.back(), " do not fit a matrix of ", rows,
                 " by ", columns);
  }
  shape.Append({std::max(rows, kUnknown), std::max(columns, kUnknown)});
  return shape;
}

// Says to which end of its row a shorter diagonal goes: above the main one, then below it.
std::string_view AlignmentOf(const Attrs& attrs) {
  return attrs.Has("align") ? std::string_view(attrs.String("align")) : "LEFT_LEFT";
}

// Copies a band from `packed` into `matrices`, or the other way. The shapes must agree.
void CopyBand(KernelContext& context, const DiagonalBand& band, const Tensor& from, Tensor& to,
              bool into_matrices) {
  const Tensor& matrices = into_matrices ? to : from;
  const int64_t longest = (into_matrices ? from : to).shape().back();
  if (from.size() == 0 || to.size() == 0) return;
  const int64_t rows = matrices.dim(matrices.rank() - 2);
  const int64_t columns = matrices.shape().back();
  const std::string_view align = AlignmentOf(context.attrs());
  for (int64_t k = std::max(band.lower, 1 - rows); k <= std::min(band.upper, columns - 1); ++k) {
    const int64_t row = std::max<int64_t>(-k, 0);
    const int64_t column = std::max<int64_t>(k, 0);
    const int64_t length = std::min(rows - row, columns - column);
    const bool at_left =
        (k >= 0 && align.starts_with("LEFT")) || (k <= 0 && align.ends_with("LEFT"));
    const Shape shape = {matrices.size() / (rows * columns), length};
    const StridedView diagonal{shape, {rows * columns, columns + 1}, row * columns + column};
    const StridedView packed{shape,
                             {band.count() * longest, 1},
                             (band.upper - k) * longest + (at_left ? 0 : longest - length)};
    CopyView(from, into_matrices ? packed : diagonal, to, into_matrices ? diagonal : packed,
             context.pool());
  }
}

// The first versions of these ops have no input `k`, nor any that follows it.
StatusOr<DiagonalBand> BandOf(const KernelContext& context, int k_input) {
  return DiagonalBand::Read(context.num_inputs() > k_input ? &context.input(k_input) : nullptr);
}

// Copies the band of input 0 onto a background of the last input, `padding_value`, or of zeros.
Status OutputPaddedBand(KernelContext& context, const DiagonalBand& band, const Shape& shape,
                        bool into_matrices) {
  const int last = context.num_inputs() - 1;
  const Tensor value =
      last > 0 ? context.input(last)
               : Tensor::Zeros(context.output_type(0), {}, AllocatorBeside(context.input(0)));
  THAW_REQUIRE(value.size() == 1, "padding_value must be a scalar, but has shape ", value.shape());
  Tensor& output = context.SetOutput(0, FilledTensor(shape, value, context.pool()));
  CopyBand(context, band, context.input(0), output, into_matrices);
  return OkStatus();
}

Status MatrixDiagShape(ShapeContext& context) {
  const bool has_k = context.num_inputs() > 1;
  for (int i = 1; has_k && i <= 3; ++i) {
    if (context.value(i) == nullptr) return OkStatus();
  }
  if (!context.input(0).has_rank()) return OkStatus();
  THAW_ASSIGN_OR_RETURN(const auto band, DiagonalBand::Read(has_k ? context.value(1) : nullptr));
  THAW_ASSIGN_OR_RETURN(const Shape shape, band.MatrixShape(context.input(0).dims(),
                                                            has_k ? context.SizeFromInput(2) : -1,
                                                            has_k ? context.SizeFromInput(3) : -1));
  context.Set(0, shape);
  return OkStatus();
}

Status MatrixDiag(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const DiagonalBand band, BandOf(context, 1));
  int64_t rows = -1;
  int64_t columns = -1;
  if (context.num_inputs() > 1) {
    THAW_ASSIGN_OR_RETURN(rows, IntScalar(context.input(2), "num_rows"));
    THAW_ASSIGN_OR_RETURN(columns, IntScalar(context.input(3), "num_cols"));
  }
  THAW_ASSIGN_OR_RETURN(const Shape shape,
                        band.MatrixShape(context.input(0).shape(), rows, columns));
  return OutputPaddedBand(context, band, shape, /*into_matrices=*/true);
}

Status MatrixDiagPartShape(ShapeContext& context) {
  const bool has_k = context.num_inputs() > 1;
  if (!context.input(0).has_rank() || (has_k && context.value(1) == nullptr)) return OkStatus();
  THAW_ASSIGN_OR_RETURN(const auto band, DiagonalBand::Read(has_k ? context.value(1) : nullptr));
  THAW_ASSIGN_OR_RETURN(const Shape shape, band.PackedShape(context.input(0).dims()));
  context.Set(0, shape);
  return OkStatus();
}

Status MatrixDiagPart(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const DiagonalBand band, BandOf(context, 1));
  THAW_ASSIGN_OR_RETURN(const Shape shape, band.PackedShape(context.input(0).shape()));
  return OutputPaddedBand(context, band, shape, /*into_matrices=*/false);
}

Status MatrixSetDiag(KernelContext& context) {
  const Tensor& diagonal = context.input(1);
  THAW_ASSIGN_OR_RETURN(const DiagonalBand band, BandOf(context, 2));
  THAW_ASSIGN_OR_RETURN(const Shape shape, band.PackedShape(context.input(0).shape()));
  THAW_REQUIRE(diagonal.shape() == shape, "diagonal must have shape ", shape, ", but has shape ",
               diagonal.shape());
  CopyBand(context, band, diagonal, WritableFirstInput(context), /*into_matrices=*/true);
  return OkStatus();
}

// Calls the last version of an op on the band that the node works on, and with its alignment.
Term OpOnBand(GradientContext& context, std::string_view op, std::vector<Term> inputs,
              int k_input) {
  inputs.push_back(context.num_inputs() > k_input ? context.input(k_input) : context.Int(0));
  if (op == "MatrixDiagPartV3") inputs.push_back(context.Number(0, inputs[0].dtype()));
  return context.Op(op, std::move(inputs), {{"align", Attr::String(AlignmentOf(context.attrs()))}});
}

// As in TensorFlow, `padding_value` counts as a constant.
Status MatrixDiagGradient(GradientContext& context) {
  context.Set(0, OpOnBand(context, "MatrixDiagPartV3", {context.gradient()}, 1));
  return OkStatus();
}

Status MatrixDiagPartGradient(GradientContext& context) {
  const Term zeros = ZerosShapedLike(context.input(0));
  context.Set(0, OpOnBand(context, "MatrixSetDiagV3", {zeros, context.gradient()}, 1));
  return OkStatus();
}

Status MatrixSetDiagGradient(GradientContext& context) {
  const Term dy = context.gradient();
  context.Set(0, OpOnBand(context, "MatrixSetDiagV3", {dy, ZerosShapedLike(context.input(1))}, 2));
  context.Set(1, OpOnBand(context, "MatrixDiagPartV3", {dy}, 2));
  return OkStatus();
}

Status MatrixBandPart(KernelContext& context) {
  const Tensor& input = context.input(0);
  THAW_REQUIRE(input.rank() >= 2, "input must have at least 2 axes, but has shape ", input.shape());
  const int64_t rows = input.dim(input.rank() - 2);
  const int64_t columns = input.shape().back();
  THAW_ASSIGN_OR_RETURN(const int64_t below, IntScalar(context.input(1), "num_lower"));
  THAW_ASSIGN_OR_RETURN(const int64_t above, IntScalar(context.input(2), "num_upper"));
  THAW_REQUIRE(below <= rows && above <= columns, "a matrix of ", rows, " by ", columns,
               " has no band with num_lower ", below, " and num_upper ", above);
  Tensor& output = WritableFirstInput(context);
  if (DeviceLoops* device = DeviceLoops::For(output)) {
    device->KeepBand(output, below, above);
    return OkStatus();
  }
  for (int64_t start = 0; start < output.size(); start += columns) {
    const int64_t row = start / columns % rows;
    if (below >= 0) ZeroElements(output, start, std::min(row - below, columns));
    if (above >= 0) ZeroElements(output, start + row + above + 1, columns - row - above - 1);
  }
  return OkStatus();
}

// The elements [i, ..., i, ...] of a tensor whose shape is `half` twice.
StridedView FullDiagonal(const Shape& half) {
  StridedView view = StridedView::Whole(half);
  for (int64_t& stride : view.strides) stride *= half.num_elements() + 1;
  return view;
}

Status DiagShape(ShapeContext& context) {
  context.Set(0, ConcatShapes(context.input(0), context.input(0)));
  return OkStatus();
}

Status DiagKernel(KernelContext& context) {
  const Tensor& diagonal = context.input(0);
  const Shape& half = diagonal.shape();
  THAW_REQUIRE(half.rank() > 0, "diagonal must have at least one axis");
  Tensor& output = context.SetOutput(
      0,
      Tensor::Zeros(diagonal.dtype(), ConcatShapes(half, half).dims(), AllocatorBeside(diagonal)));
  CopyView(diagonal, StridedView::Whole(half), output, FullDiagonal(half), context.pool());
  return OkStatus();
}

StatusOr<PartialShape> RepeatedHalf(const Shape& shape) {
  const PartialShape half = shape.Slice(0, shape.rank() / 2);
  const PartialShape rest = shape.Slice(shape.rank() / 2);
  THAW_REQUIRE(shape.rank() > 0 && half.IsCompatibleWith(rest), "the two halves of shape ",
               PartialShape(shape), " must be equal, and not empty");
  return MergeShapes(half, rest);
}

Status DiagPartShape(ShapeContext& context) {
  if (!context.input(0).has_rank()) return OkStatus();
  THAW_ASSIGN_OR_RETURN(const PartialShape half, RepeatedHalf(context.input(0).dims()));
  context.Set(0, half);
  return OkStatus();
}

Status DiagPartKernel(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const PartialShape half, RepeatedHalf(context.input(0).shape()));
  context.SetOutput(0, ReadView(context.input(0), FullDiagonal(half.dims()), context.pool()));
  return OkStatus();
}

// Declares the three versions of an op. The second adds `more_inputs`, and the third `align`.
void RegisterDiagonalVersions(Registry& registry, std::string_view name, std::string_view inputs,
                              std::string_view more_inputs, std::string_view output,
                              ShapeFunction shape, KernelFunction kernel,
                              GradientFunction gradient) {
  constexpr std::pair<std::string_view, std::string_view> kVersions[] = {
      {"Batch", ""}, {"", ""}, {"", "V2"}, {"", "V3"}};
  for (const auto& [prefix, version] : kVersions) {
    OpBuilder op = registry.Op(Cat(prefix, name, version, "(", inputs,
                                   version.empty() ? "" : more_inputs, ") -> (", output, ")"));
    op.Attrs("T: type").Shape(shape).Kernel(kernel).Gradient(gradient);
    if (version == "V3") {
      op.Attrs("align: {'LEFT_RIGHT', 'RIGHT_LEFT', 'LEFT_LEFT', 'RIGHT_RIGHT'} = 'RIGHT_LEFT'");
    }
  }
}

}  // namespace

void RegisterArrayDiagonalOps(Registry& registry) {
  RegisterDiagonalVersions(registry, "MatrixDiag", "diagonal: T",
                           ", k: int32, num_rows: int32, num_cols: int32, padding_value: T",
                           "output: T", MatrixDiagShape, MatrixDiag, MatrixDiagGradient);
  RegisterDiagonalVersions(registry, "MatrixDiagPart", "input: T", ", k: int32, padding_value: T",
                           "diagonal: T", MatrixDiagPartShape, MatrixDiagPart,
                           MatrixDiagPartGradient);
  RegisterDiagonalVersions(registry, "MatrixSetDiag", "input: T, diagonal: T", ", k: int32",
                           "output: T", SameAsInput<>, MatrixSetDiag, MatrixSetDiagGradient);
  registry.Op("MatrixBandPart(input: T, num_lower: Tindex, num_upper: Tindex) -> (band: T)")
      .Attrs("T: type; Tindex: indices = int64")
      .Shape(SameAsInput<>)
      .Kernel(MatrixBandPart)
      .Gradient(GradientByAdjoint<"MatrixBandPart">);
  registry.Op("BatchMatrixBandPart(input: T, num_lower: int64, num_upper: int64) -> (band: T)")
      .Attrs("T: type")
      .Shape(SameAsInput<>)
      .Kernel(MatrixBandPart)
      .Gradient(GradientByAdjoint<"MatrixBandPart">);
  registry.Op("Diag(diagonal: T) -> (output: T)")
      .Attrs("T: numbers")
      .Shape(DiagShape)
      .Kernel(DiagKernel)
      .Gradient(GradientByAdjoint<"DiagPart">);
  registry.Op("DiagPart(input: T) -> (diagonal: T)")
      .Attrs("T: numbers")
      .Shape(DiagPartShape)
      .Kernel(DiagPartKernel)
      .Gradient(GradientByAdjoint<"Diag">);
}

}  // namespace thaw::impl
