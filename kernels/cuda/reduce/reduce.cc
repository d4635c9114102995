#include "kernels/cuda/reduce/reduce.h"

#include <utility>
#include <vector>

#include "kernels/cuda/reduce/passes.h"

namespace thaw::impl::gpu {
namespace {

Fold FoldOf(Reduction reduction) {
  if (reduction == Reduction::kProd) return Fold::kProd;
  if (reduction == Reduction::kMax) return Fold::kMax;
  return reduction == Reduction::kMin ? Fold::kMin : Fold::kSum;
}

bool SquaresInput(Reduction reduction) {
  return reduction == Reduction::kSumOfSquares || reduction == Reduction::kHalfSumOfSquares ||
         reduction == Reduction::kNorm;
}

int64_t DivisorOf(Reduction reduction, const Tensor& x, int64_t results) {
  if (reduction == Reduction::kHalfSumOfSquares) return 2;
  // The mean of nothing is NaN for floats, and zero for the rest.
  const bool divides = x.size() > 0 || kFloats.contains(x.dtype());
  return reduction == Reduction::kMean && divides ? x.size() / results : 1;
}

// Each run of reduced axes goes in its turn, from the last. Axes of size 1 do not end a run.
std::vector<Lines> ReducedRuns(const Shape& shape, const Shape& reduced) {
  std::vector<Lines> runs;
  int64_t inner = 1;
  for (int axis = shape.rank(); axis > 0;) {
    const int end = axis;
    while (axis > 0 && (reduced[axis - 1] != 0 || shape[axis - 1] == 1)) --axis;
    const int64_t length = shape.Product(axis, end);
    if (length > 1) runs.push_back({shape.Product(0, axis), length, inner});
    if (axis > 0) inner *= shape[--axis];
  }
  return runs;
}

Tensor ReduceComplex(Gpu& gpu, Reduction reduction, const Tensor& x, Shape reduced, Shape shape) {
  reduced.push_back(0);
  const Tensor parts = Reduce(gpu, x.size() == 0 ? Reduction::kSum : reduction, AsRealParts(x),
                              reduced, {shape.num_elements(), 2});
  return parts.Reinterpreted(x.dtype(), std::move(shape));
}

}  // namespace

Tensor Reduce(Gpu& gpu, Reduction reduction, const Tensor& x, const Shape& reduced, Shape shape) {
  const int64_t results = shape.num_elements();
  if (results == 0) return gpu.Allocate(x.dtype(), std::move(shape));
  if (results == x.size() && !SquaresInput(reduction)) return x.Reshaped(std::move(shape));
  if (kComplexes.contains(x.dtype())) {
    return ReduceComplex(gpu, reduction, x, reduced, std::move(shape));
  }
  const std::vector<Lines> runs = x.size() > results
                                      ? ReducedRuns(x.shape(), reduced)
                                      : std::vector<Lines>{{results, x.size() / results, 1}};
  Tensor partial = x;
  bool is_first = true;
  const auto run_pass = [&](const Lines& lines, bool may_cut) {
    ReduceArgs args{PlanPass(gpu, FoldOf(reduction), partial, lines, may_cut)};
    const int64_t count = lines.count() * args.pass.lines.pieces;
    const bool is_last = count == results;
    Tensor output = gpu.Allocate(is_last ? x.dtype() : AccumulatorType(x.dtype()), {count});
    args.pass.output = gpu.Out(output);
    args.pass.output_type = output.dtype();
    args.squares_input = std::exchange(is_first, false) && SquaresInput(reduction);
    if (is_last) {
      args.divisor = DivisorOf(reduction, x, results);
      args.takes_root = reduction == Reduction::kNorm;
    }
    gpu.Launch(args);
    partial = std::move(output);
    return args.pass.lines.pieces;
  };
  for (const Lines& lines : runs) {
    const int64_t pieces = run_pass(lines, true);
    if (pieces > 1) run_pass({lines.outer, pieces, lines.inner}, false);
  }
  return std::move(partial).Reshaped(std::move(shape));
}

Tensor ReduceAll(Gpu& gpu, Reduction reduction, const Tensor& x) {
  return Reduce(gpu, reduction, x, Shape::Filled(x.rank(), 1), {});
}

Tensor AsRealParts(const Tensor& x) {
  if (!kComplexes.contains(x.dtype())) return x;
  Shape shape = x.shape();
  shape.push_back(2);
  return x.Reinterpreted(x.dtype() == DType::kComplex64 ? DType::kFloat : DType::kDouble,
                         std::move(shape));
}

DType AccumulatorType(DType dtype) {
  if (!kFloats.contains(dtype)) return DType::kInt64;
  return dtype == DType::kDouble ? dtype : DType::kFloat;
}

}  // namespace thaw::impl::gpu
