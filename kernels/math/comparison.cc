// Comparisons, and the logic of their results.
#include <cmath>
#include <functional>

#include "kernels/math/elementwise.h"
#include "kernels/math/ops.h"

namespace thaw::impl {
namespace {

Status EqualityShape(ShapeContext& context) {
  if (context.attrs().Bool("incompatible_shape_error")) return BroadcastShape(context);
  const PartialShape& x = context.input(0);
  const PartialShape& y = context.input(1);
  if ((x.is_complete() && y.is_complete()) || x.rank() == 0 || y.rank() == 0) {
    context.Set(0, BroadcastPartialShapes(x, y).value_or(PartialShape::Scalar()));
  }
  return OkStatus();
}

// Where the node asks for it, shapes that do not broadcast give one answer in place of an error.
class EqualityKernel final : public BinaryKernel {
 public:
  EqualityKernel(const BinaryFunction& function, bool answer_for_mismatch)
      : BinaryKernel(function), answer_for_mismatch_(answer_for_mismatch) {}

  Status Prepare(PrepareContext& context) override {
    mismatch_is_error_ = context.attrs().Bool("incompatible_shape_error");
    return BinaryKernel::Prepare(context);
  }

  Status Run(KernelContext& context) const override {
    if (mismatch_is_error_ ||
        BroadcastShapes(context.input(0).shape(), context.input(1).shape()).ok()) {
      return BinaryKernel::Run(context);
    }
    context.SetOutput(0, Tensor::Scalar(answer_for_mismatch_));
    return OkStatus();
  }

 private:
  bool answer_for_mismatch_;
  bool mismatch_is_error_ = true;
};

template <typename Compare>
void EqualityOp(Registry& registry, std::string_view signature, Compare compare) {
  const BinaryFunction function = MakeBinary<kPlain | DType::kString>(compare);
  ElementwiseOp(registry, signature, function)
      .Attrs("incompatible_shape_error: bool = true")
      .Shape(EqualityShape)
      .template Kernel<EqualityKernel>(function, /*answer_for_mismatch=*/compare(0, 1));
}

template <typename T>
double DistanceBetween(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<double>(static_cast<uint64_t>(std::max(x, y)) - std::min(x, y));
  } else {
    return std::abs(x - y);
  }
}

Status ApproximateEqual(KernelContext& context) {
  const Tensor& x = context.input(0);
  const Tensor& y = context.input(1);
  THAW_RETURN_IF_ERROR(RequireSameShape(x, y));
  const double tolerance = context.attrs().Float("tolerance");
  bool* z = context.Allocate(0, x.shape()).data<bool>();
  return Dispatch<kComputeTypes>(x.dtype(), [&]<typename T>() {
    for (int64_t i = 0; i < x.size(); ++i) {
      z[i] = DistanceBetween(x.data<T>()[i], y.data<T>()[i]) <= tolerance;
    }
  });
}

}  // namespace

void RegisterComparisons(Registry& registry) {
  EqualityOp(registry, "Equal(x: T, y: T) -> (z: bool)", std::equal_to());
  EqualityOp(registry, "NotEqual(x: T, y: T) -> (z: bool)", std::not_equal_to());
  BinaryOp<kReals>(registry, "Less(x: T, y: T) -> (z: bool)", std::less());
  BinaryOp<kReals>(registry, "LessEqual(x: T, y: T) -> (z: bool)", std::less_equal());
  BinaryOp<kReals>(registry, "Greater(x: T, y: T) -> (z: bool)", std::greater());
  BinaryOp<kReals>(registry, "GreaterEqual(x: T, y: T) -> (z: bool)", std::greater_equal());
  registry.Op("ApproximateEqual(x: T, y: T) -> (z: bool)")
      .Attrs("T: {numbers, quantized}; tolerance: float = 0.00001")
      .Shape(SameAsInput)
      .Kernel(ApproximateEqual)
      .ComputeAs("T", WidenNarrow);

  BinaryOp<DType::kBool>(registry, "LogicalAnd(x: bool, y: bool) -> (z: bool)", std::logical_and());
  BinaryOp<DType::kBool>(registry, "LogicalOr(x: bool, y: bool) -> (z: bool)", std::logical_or());
  UnaryOp<DType::kBool>(registry, "LogicalNot(x: bool) -> (y: bool)", std::logical_not());
}

}  // namespace thaw::impl
