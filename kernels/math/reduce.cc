#include "kernels/math/reduce.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/dispatch.h"
#include "core/widening.h"
#include "kernels/math/scalar_math.h"

namespace thaw::impl {
namespace {

template <typename T>
struct SumOf {
  static T Identity() { return T{0}; }
  static T Combine(T a, T b) { return a + b; }
};

template <typename T>
struct ProductOf {
  static T Identity() { return T{1}; }
  static T Combine(T a, T b) { return a * b; }
};

template <typename T>
struct MaxOf {
  using Limits = std::numeric_limits<T>;
  static T Identity() {
    return Limits::has_infinity ? T(0 - Limits::infinity()) : Limits::lowest();
  }
  static T Combine(T a, T b) { return Larger(a, b); }
};

template <typename T>
struct MinOf {
  using Limits = std::numeric_limits<T>;
  static T Identity() { return Limits::has_infinity ? Limits::infinity() : Limits::max(); }
  static T Combine(T a, T b) { return Smaller(a, b); }
};

template <typename T, typename Op>
void PlainRows(const void* input, int64_t rows, int64_t length, void* output) {
  const auto* x = static_cast<const T*>(input);
  for (int64_t row = 0; row < rows; ++row, x += length) {
    T result = Op::Identity();
    for (int64_t i = 0; i < length; ++i) result = Op::Combine(result, x[i]);
    static_cast<T*>(output)[row] = result;
  }
}

template <typename T, typename Op>
void PlainColumns(const void* input, int64_t rows, int64_t stride, int64_t width, void* output) {
  const auto* __restrict x = static_cast<const T*>(input);
  auto* __restrict y = static_cast<T*>(output);
  std::fill_n(y, width, Op::Identity());
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < width; ++i) y[i] = Op::Combine(y[i], x[row * stride + i]);
  }
}

template <DTypeSet kTypes, template <typename> typename Op>
ReductionLoops PlainLoops(DType dtype) {
  ReductionLoops loops;
  Status status = Dispatch<kTypes>(dtype, [&]<typename T>() {
    loops = {PlainRows<T, Op<T>>, PlainColumns<T, Op<T>>};
  });
  if (!status.ok()) throw StatusError(std::move(status));
  return loops;
}

constexpr DTypeSet kOrderedTypes = kIntegers | DType::kDouble | DType::kBool;

// One pass over a tensor seen as [outer, length, inner]. It reduces the middle axis in pieces,
// which later passes combine. That gives threads work when there are few results, and makes
// the rounding error of a sum grow with the logarithm of its length.
class ReductionPass {
 public:
  ReductionPass(int64_t outer, int64_t length, int64_t inner)
      : outer_(outer), length_(length), inner_(inner) {
    // A row's piece is spread over many lanes; a column's is added up in one.
    const int64_t longest = inner == 1 ? 4096 : 64;
    if (length > longest) pieces_ = (length + longest - 1) / longest;
    piece_length_ = std::min(length, longest);
  }

  int64_t pieces() const { return pieces_; }

  // Returns [outer, pieces, inner], flat.
  Tensor Run(const ReductionLoops& loops, const Tensor& x, ThreadPool& pool) const {
    constexpr int64_t kStrip = 256;  // Columns in one task.
    constexpr double kCyclesPerRow = 8;
    Tensor y(x.dtype(), {outer_ * pieces_ * inner_});
    const int64_t width = SizeOf(x.dtype());
    const auto from = [&](int64_t offset) { return x.data<char>() + offset * width; };
    const auto to = [&](int64_t offset) { return y.data<char>() + offset * width; };
    const double cycles = piece_length_ * (x.dtype() == DType::kFloat ? 0.2 : 1);
    if (inner_ == 1 && pieces_ == 1) {
      pool.ParallelFor(outer_, cycles + kCyclesPerRow, [&](int64_t begin, int64_t end) {
        loops.rows(from(begin * length_), end - begin, length_, to(begin));
      });
      return y;
    }
    const int64_t strips = (inner_ + kStrip - 1) / kStrip;
    const double task_cycles = cycles * std::min(inner_, kStrip) + kCyclesPerRow;
    pool.ParallelFor(outer_ * pieces_ * strips, task_cycles, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t piece = task / strips;
        const int64_t column = task % strips * kStrip;
        const int64_t first = piece % pieces_ * piece_length_;
        const int64_t rows = std::min(piece_length_, length_ - first);
        const void* source = from((piece / pieces_ * length_ + first) * inner_ + column);
        if (inner_ == 1) {
          loops.rows(source, 1, rows, to(piece));
        } else {
          loops.columns(source, rows, inner_, std::min(kStrip, inner_ - column),
                        to(piece * inner_ + column));
        }
      }
    });
    return y;
  }

 private:
  int64_t outer_;
  int64_t length_;
  int64_t inner_;
  int64_t pieces_ = 1;
  int64_t piece_length_;
};

}  // namespace

ReductionLoops SumLoops(DType dtype) {
  if (dtype == DType::kFloat) return FindTunedLoops(TunedReduction::kSum);
  return PlainLoops<kComputeTypes - DType::kFloat, SumOf>(dtype);
}

ReductionLoops ProductLoops(DType dtype) { return PlainLoops<kComputeTypes, ProductOf>(dtype); }

ReductionLoops MaxLoops(DType dtype) {
  if (dtype == DType::kFloat) return FindTunedLoops(TunedReduction::kMax);
  return PlainLoops<kOrderedTypes, MaxOf>(dtype);
}

ReductionLoops MinLoops(DType dtype) {
  if (dtype == DType::kFloat) return FindTunedLoops(TunedReduction::kMin);
  return PlainLoops<kOrderedTypes, MinOf>(dtype);
}

Tensor ReduceAxes(const ReductionLoops& loops, const Tensor& x, const Shape& reduced, Shape shape,
                  ThreadPool& pool) {
  if (x.size() == 0) {
    Tensor identities(x.dtype(), std::move(shape));
    loops.rows(x.data<void>(), identities.size(), 0, identities.data<void>());
    return identities;
  }
  // Each run of reduced axes goes in its turn, from the last. Axes of size 1 do not end a run.
  Tensor partial;
  const Tensor* source = &x;
  int64_t inner = 1;
  for (int axis = x.rank() - 1; axis >= 0;) {
    int64_t length = 1;
    for (; axis >= 0 && (reduced[axis] != 0 || x.dim(axis) == 1); --axis) length *= x.dim(axis);
    while (length > 1) {
      const ReductionPass pass(x.shape().Product(0, axis + 1), length, inner);
      partial = pass.Run(loops, *source, pool);
      source = &partial;
      length = pass.pieces();
    }
    if (axis >= 0) inner *= x.dim(axis--);
  }
  return source == &x ? x.Reshaped(std::move(shape))
                      : std::move(partial).Reshaped(std::move(shape));
}

}  // namespace thaw::impl
