// Ops that pick elements by their values, so that the size of a result depends on the data.
#include "kernels/array/search.h"

#include "absl/container/flat_hash_map.h"
#include "core/op.h"
#include "kernels/array/gather.h"
#include "kernels/array/gradient_terms.h"
#include "kernels/array/register.h"
#include "kernels/array/transpose.h"

namespace thaw::impl {
namespace {

constexpr std::string_view kComparableType = "T: {plain, string}";

// Gives the rows of a matrix keys that are equal where the rows are.
class RowKeys {
 public:
  RowKeys(const Tensor& matrix, int64_t rows)
      : keys_(matrix), width_(rows == 0 ? 0 : matrix.size() / rows) {
    if (matrix.dtype() == DType::kString && width_ != 1) JoinStrings(rows);
    if ((kFloats | kComplexes).contains(matrix.dtype())) NormalizeZeros();
  }

  absl::string_view operator[](int64_t row) const {
    if (keys_.dtype() == DType::kString) return keys_.data<std::string>()[row];
    const size_t bytes = width_ * SizeOf(keys_.dtype());
    return {keys_.data<char>() + row * bytes, bytes};
  }

  // Such a row equals no other, whatever its key.
  bool HasNan(int64_t row) const {
    if (keys_.dtype() != DType::kDouble) return false;
    const auto values = keys_.values<double>().subspan(row * width_, width_);
    return std::any_of(values.begin(), values.end(), [](double x) { return std::isnan(x); });
  }

 private:
  void JoinStrings(int64_t rows) {
    Tensor joined(DType::kString, {rows});
    for (int64_t i = 0; i < keys_.size(); ++i) {
      const std::string& text = keys_.data<std::string>()[i];
      joined.data<std::string>()[i / width_] += Cat(text.size(), ":", text);
    }
    keys_ = std::move(joined);
  }

  void NormalizeZeros() {
    if (kComplexes.contains(keys_.dtype())) {
      keys_ = Convert(keys_, DType::kComplex128).Reinterpreted(DType::kDouble, {2 * keys_.size()});
      width_ *= 2;
    }
    keys_ = Convert(keys_, DType::kDouble);
    if (!keys_.is_exclusive()) keys_ = keys_.Clone();
    for (double& value : keys_.values<double>()) value += 0.0;  // Turns -0 into 0.
  }

  Tensor keys_;
  int64_t width_;
};

Tensor VectorOfType(const std::vector<int64_t>& values, DType dtype) {
  return Convert(Tensor::Vector(values), dtype);
}

// Sets output 0 to those slices of input 0.
Status OutputPicked(KernelContext& context, const std::vector<int64_t>& picked, int axis) {
  THAW_ASSIGN_OR_RETURN(Tensor result, GatherAlongAxis(context.input(0), Tensor::Vector(picked),
                                                       axis, 0, context.pool()));
  context.SetOutput(0, std::move(result));
  return OkStatus();
}

Status SetPickedGradient(GradientContext& context, Term picked, Term axis) {
  context.Set(0, context.Op("_Ungather",
                            {context.gradient(), picked, axis, context.ShapeOf(context.input(0))}));
  return OkStatus();
}

Status UniqueShape(ShapeContext& context) {
  const PartialShape& x = context.input(0);
  const bool has_axis = context.num_inputs() > 1;
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, {kUnknown});
  if (has_axis) context.Set(0, PartialShape::OfRank(x.rank()));
  if (!x.has_rank() || (has_axis && context.value(1) == nullptr)) return OkStatus();
  THAW_ASSIGN_OR_RETURN(const int axis,
                        UniqueAxis(has_axis ? context.value(1) : nullptr, x.rank()));
  Shape shape = x.dims();
  context.Set(1, {std::exchange(shape[axis], kUnknown)});
  context.Set(0, shape);
  return OkStatus();
}

Status UniqueKernel(KernelContext& context) {
  const Tensor& x = context.input(0);
  const Tensor* given_axis = context.num_inputs() > 1 ? &context.input(1) : nullptr;
  THAW_ASSIGN_OR_RETURN(const int axis, UniqueAxis(given_axis, x.rank()));
  const int64_t rows = x.dim(axis);
  Tensor ids(DType::kInt64, {rows});
  const Tensor grouped =
      x.Reshaped({x.shape().Product(0, axis), rows, x.shape().Product(axis + 1, x.rank())});
  const RowKeys keys(Transposed(grouped, {1, 0, 2}, context.pool()), rows);

  absl::flat_hash_map<absl::string_view, int64_t> known;
  std::vector<int64_t> firsts;
  std::vector<int64_t> counts;
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t fresh = std::ssize(firsts);
    const int64_t id = keys.HasNan(row) ? fresh : known.try_emplace(keys[row], fresh).first->second;
    if (id == fresh) {
      firsts.push_back(row);
      counts.push_back(0);
    }
    ++counts[id];
    ids.data<int64_t>()[row] = id;
  }
  context.SetOutput(1, Convert(ids, context.output_type(1)));
  if (context.num_outputs() > 2) context.SetOutput(2, VectorOfType(counts, context.output_type(2)));
  return OutputPicked(context, firsts, axis);
}

// Of equal slices, the first gets the gradient.
Status UniqueGradient(GradientContext& context) {
  const Term ids = context.output(1);
  const Term zero = context.Int(0);
  // The sum turns a vector of one axis into that axis, and an empty one into 0.
  const Term axis = context.num_inputs() > 1 ? context.Op("Sum", {context.input(1), zero}) : zero;
  const Term count = context.Op("Size", {context.Op("Unique", {ids})});
  const Term firsts =
      context.Op("UnsortedSegmentMin", {CountUpTo(context.Op("Size", {ids})), ids, count});
  return SetPickedGradient(context, firsts, axis);
}

Status ListDiffShape(ShapeContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, {kUnknown});
  return OkStatus();
}

Status ListDiff(KernelContext& context) {
  const Tensor& x = context.input(0);
  const Tensor& y = context.input(1);
  THAW_REQUIRE(x.rank() == 1 && y.rank() == 1, "x and y must be vectors, but have shapes ",
               x.shape(), " and ", y.shape());
  const RowKeys x_keys(x, x.size());
  const RowKeys y_keys(y, y.size());
  absl::flat_hash_map<absl::string_view, int64_t> excluded;
  for (int64_t i = 0; i < y.size(); ++i) excluded.try_emplace(y_keys[i], i);
  std::vector<int64_t> kept;
  for (int64_t i = 0; i < x.size(); ++i) {
    if (x_keys.HasNan(i) || !excluded.contains(x_keys[i])) kept.push_back(i);
  }
  context.SetOutput(1, VectorOfType(kept, context.output_type(1)));
  return OutputPicked(context, kept, 0);
}

Status ListDiffGradient(GradientContext& context) {
  return SetPickedGradient(context, context.output(1), context.Int(0));
}

Status WhereShape(ShapeContext& context) {
  context.Set(0, {kUnknown, context.input(0).rank()});
  return OkStatus();
}

Status WhereKernel(KernelContext& context) {
  const Tensor mask = Convert(context.input(0), DType::kBool);
  const auto flags = mask.values<uint8_t>();
  const int64_t count = mask.size() - std::count(flags.begin(), flags.end(), 0);
  const int rank = mask.rank();
  auto* to = context.Allocate(0, {count, rank}).data<int64_t>();
  if (count == 0 || rank == 0) return OkStatus();
  const int64_t width = mask.shape().back();
  Shape index = Shape::Filled(rank - 1, 0);
  for (int64_t row = 0; row < mask.size(); row += width) {
    for (int64_t column = 0; column < width; ++column) {
      if (flags[row + column] == 0) continue;
      for (int64_t coordinate : index) *to++ = coordinate;
      *to++ = column;
    }
    for (int axis = rank - 2; axis >= 0 && ++index[axis] == mask.dim(axis); --axis) index[axis] = 0;
  }
  return OkStatus();
}

}  // namespace

StatusOr<int> UniqueAxis(const Tensor* axis, int rank) {
  if (axis != nullptr) {
    THAW_REQUIRE(axis->rank() == 1 && axis->size() <= 1,
                 "axis must be a vector of at most one element, but has shape ", axis->shape());
    if (axis->size() == 1) return NormalizeAxis(IntAt(*axis), rank);
  }
  THAW_REQUIRE(rank == 1, "x must be a vector, but has ", rank, " axes");
  return 0;
}

void RegisterArraySearchOps(Registry& registry) {
  constexpr std::string_view kIndexType = "out_idx: indices = int32";
  const auto unique = [&](std::string_view signature) {
    OpBuilder op = registry.Op(signature);
    op.Attrs(kComparableType).Attrs(kIndexType).Shape(UniqueShape).Kernel(UniqueKernel);
    op.Gradient(UniqueGradient);
    return op;
  };
  unique("Unique(x: T) -> (y: T, idx: out_idx)");
  unique("UniqueWithCounts(x: T) -> (y: T, idx: out_idx, count: out_idx)");
  unique("UniqueV2(x: T, axis: Taxis) -> (y: T, idx: out_idx)").Attrs("Taxis: indices = int64");
  unique("UniqueWithCountsV2(x: T, axis: Taxis) -> (y: T, idx: out_idx, count: out_idx)")
      .Attrs("Taxis: indices = int64");
  registry.Op("ListDiff(x: T, y: T) -> (out: T, idx: out_idx)")
      .Attrs(kComparableType)
      .Attrs(kIndexType)
      .Shape(ListDiffShape)
      .Kernel(ListDiff)
      .Gradient(ListDiffGradient);
  registry.Op("Where(input: T) -> (index: int64)")
      .Attrs("T: plain = bool")
      .Shape(WhereShape)
      .Kernel(WhereKernel);
}

}  // namespace thaw::impl
