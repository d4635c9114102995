// The largest elements of each row.
#include "kernels/nn/top_k.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/op.h"
#include "kernels/nn/ops.h"

namespace thaw::impl {
namespace {

// Maps numbers to integers in the same order, with NaN on top, so that there is one sort
// for all dtypes and its ordering is total.
template <typename T>
uint64_t RankKey(T value) {
  constexpr uint64_t kTopBit = uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return std::numeric_limits<uint64_t>::max();
    const auto bits = std::bit_cast<uint64_t>(value + 0.0);  // The sum turns -0 into 0.
    return (bits & kTopBit) != 0 ? ~bits : bits | kTopBit;
  } else {
    return std::is_signed_v<T> ? static_cast<uint64_t>(value) ^ kTopBit : value;
  }
}

struct Contender {
  // Better ones sort first. Of equals, the earlier wins.
  bool operator<(const Contender& other) const {
    return key != other.key ? key > other.key : index < other.index;
  }

  uint64_t key;
  int64_t index;
};

// Finds the best k in linear time: gathers whatever beats the k-th best so far, and
// cuts the list back to k whenever it is full.
class Shortlist {
 public:
  Shortlist(int64_t k, int64_t columns)
      : k_(k),
        capacity_(std::min(columns, 2 * k + 16)),
        memory_(DType::kInt64, {capacity_, 2}),
        list_(memory_.data<Contender>()) {}

  // Best first.
  template <typename T>
  std::span<const Contender> BestOf(const T* row, int64_t columns) {
    for (size_ = 0; size_ < capacity_; ++size_) list_[size_] = {RankKey(row[size_]), size_};
    for (int64_t i = capacity_; i < columns;) {
      const T bar = row[Cut().index];
      for (; i < columns && size_ < capacity_; ++i) {
        if (!(row[i] <= bar)) list_[size_++] = {RankKey(row[i]), i};
      }
    }
    Cut();
    std::sort(list_, list_ + k_);
    return {list_, list_ + k_};
  }

 private:
  // Returns the worst that remains.
  const Contender& Cut() {
    std::nth_element(list_, list_ + k_ - 1, list_ + size_);
    size_ = k_;
    return list_[k_ - 1];
  }

  int64_t k_;
  int64_t capacity_;
  int64_t size_ = 0;
  Tensor memory_;
  Contender* list_;
};

// The second version of each op takes k as its last input.
StatusOr<int64_t> ReadK(const KernelContext& context, int input) {
  if (context.num_inputs() > input) return IntScalar(context.input(input), "k");
  return context.attrs().Int("k");
}

// Results are sorted whether or not the node asks for it.
Status TopK(KernelContext& context) {
  const Tensor& input = context.input(0);
  THAW_ASSIGN_OR_RETURN(const int64_t k, CheckTopK(context));
  const int64_t columns = input.shape().back();
  Shape shape = input.shape();
  shape.back() = k;
  Tensor& values = context.Allocate(0, shape);
  Tensor indices(DType::kInt64, shape);
  const int64_t rows = values.size() == 0 ? 0 : values.size() / k;
  THAW_RETURN_IF_ERROR(Dispatch<kComputeReals>(input.dtype(), [&]<typename T>() {
    context.pool().ParallelFor(rows, 2 * columns + 100 * k, [&](int64_t begin, int64_t end) {
      Shortlist shortlist(k, columns);
      int64_t at = begin * k;
      for (int64_t r = begin; r < end; ++r) {
        const T* row = input.data<T>() + r * columns;
        for (const Contender& winner : shortlist.BestOf(row, columns)) {
          values.data<T>()[at] = row[winner.index];
          indices.data<int64_t>()[at++] = winner.index;
        }
      }
    });
  }));
  context.SetOutput(1, Convert(indices, context.output_type(1)));
  return OkStatus();
}

Status TopKShape(ShapeContext& context) {
  if (context.input(0).rank() < 1) return OkStatus();
  Shape shape = context.input(0).dims();
  shape.back() = context.num_inputs() > 1 ? context.SizeFromInput(1) : context.attrs().Int("k");
  context.Set(0, shape);
  context.Set(1, shape);
  return OkStatus();
}

Status TopKGradient(GradientContext& context) {
  context.Set(0, context.Op("_Ungather",
                            {context.gradient(), context.output(1), context.Int(-1),
                             context.ShapeOf(context.input(0))},
                            {{"batch_dims", Attr::Int(-1)}}));
  return OkStatus();
}

// Ties with the k-th score count as in. A row with a score that is not finite has no ranking.
bool IsInTopK(std::span<const float> scores, int64_t target, int64_t k) {
  if (target < 0 || target >= std::ssize(scores)) return false;
  if (!std::ranges::all_of(scores, [](float score) { return std::isfinite(score); })) return false;
  return std::ranges::count_if(scores, [&](float score) { return score > scores[target]; }) < k;
}

Status InTopK(KernelContext& context) {
  const Tensor& scores = context.input(0);
  THAW_ASSIGN_OR_RETURN(const int64_t k, CheckInTopK(context));
  const Indices targets(context.input(1));
  auto* is_in = context.Allocate(0, {targets.size()}).data<bool>();
  const int64_t classes = scores.dim(1);
  for (int64_t row = 0; row < targets.size(); ++row) {
    is_in[row] = IsInTopK(scores.values<float>().subspan(row * classes, classes), targets[row], k);
  }
  return OkStatus();
}

Status InTopKShape(ShapeContext& context) {
  const int64_t batch = context.input(0).dim(0);
  context.Set(0, {batch != kUnknown ? batch : context.input(1).dim(0)});
  return OkStatus();
}

}  // namespace

StatusOr<int64_t> CheckTopK(const KernelContext& context) {
  const Tensor& input = context.input(0);
  THAW_ASSIGN_OR_RETURN(const int64_t k, ReadK(context, 1));
  THAW_REQUIRE(input.rank() > 0, "the input must not be a scalar");
  const int64_t columns = input.shape().back();
  THAW_REQUIRE(k >= 0 && k <= columns, "k is ", k, ", but must be from 0 to the last size of ",
               input.shape());
  const DType index_type = context.output_type(1);
  THAW_REQUIRE((std::max<int64_t>(columns - 1, 0) >> (8 * SizeOf(index_type) - 1)) == 0, index_type,
               " cannot index rows of ", columns, " elements");
  return k;
}

StatusOr<int64_t> CheckInTopK(const KernelContext& context) {
  const Tensor& scores = context.input(0);
  const Shape& shape = context.input(1).shape();
  THAW_ASSIGN_OR_RETURN(const int64_t k, ReadK(context, 2));
  THAW_REQUIRE(scores.rank() == 2 && shape == Shape{scores.dim(0)},
               "predictions must be [batch, classes] and targets [batch], but they are ",
               scores.shape(), " and ", shape);
  return k;
}

void RegisterTopKOps(Registry& registry) {
  registry.Op("TopK(input: T) -> (values: T, indices: int32)")
      .Attrs("k: int >= 0; sorted: bool = true; T: reals")
      .Shape(TopKShape)
      .Kernel(TopK)
      .ComputeAs("T", WidenNarrow)
      .Gradient(TopKGradient);
  registry.Op("TopKV2(input: T, k: Tk) -> (values: T, indices: index_type)")
      .Attrs(
          "sorted: bool = true; T: reals; Tk: {int16, indices} = int32;"
          "index_type: {int16, indices} = int32")
      .Shape(TopKShape)
      .Kernel(TopK)
      .ComputeAs("T", WidenNarrow)
      .Gradient(TopKGradient);
  registry.Op("InTopK(predictions: float, targets: T) -> (precision: bool)")
      .Attrs("k: int; T: indices = int32")
      .Shape(InTopKShape)
      .Kernel(InTopK);
  registry.Op("InTopKV2(predictions: float, targets: T, k: T) -> (precision: bool)")
      .Attrs("T: indices = int32")
      .Shape(InTopKShape)
      .Kernel(InTopK);
}

}  // namespace thaw::impl
