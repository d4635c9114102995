// Running sums and products along an axis.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/op.h"
#include "kernels/math/axis_split.h"
#include "kernels/math/ops.h"

namespace thaw::impl {
namespace {

struct RunningSum {
  static constexpr DTypeSet kTypes = kComputeTypes;
  static constexpr double kIdentity = 0;
  static auto Combine(auto a, auto b) { return a + b; }
};

struct RunningProduct {
  static constexpr DTypeSet kTypes = kComputeTypes;
  static constexpr double kIdentity = 1;
  static auto Combine(auto a, auto b) { return a * b; }
};

struct RunningLogSumExp {
  static constexpr DTypeSet kTypes = kWideFloats;
  static constexpr double kIdentity = -std::numeric_limits<double>::infinity();
  static auto Combine(auto a, auto b) {
    if (a == b && std::isinf(a)) return a;  // Their difference would be NaN.
    return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
  }
};

// Scans `length` rows of `width` elements. Each row starts `step` after the one before.
template <typename Op, typename T>
void ScanRows(const T* x, T* y, int64_t length, int64_t step, int64_t width, bool exclusive) {
  if (exclusive) {
    std::fill_n(y, width, static_cast<T>(Op::kIdentity));
  } else {
    std::copy_n(x, width, y);
    x += length > 1 ? step : 0;
  }
  for (int64_t row = 0; row < length - 1; ++row) {
    for (int64_t i = row * step; i < row * step + width; ++i) y[i + step] = Op::Combine(y[i], x[i]);
  }
}

template <typename Op>
class ScanKernel final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    exclusive_ = context.attrs().Bool("exclusive");
    reverse_ = context.attrs().Bool("reverse");
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const Tensor& x = context.input(0);
    THAW_ASSIGN_OR_RETURN(const AxisSplit split, AxisSplit::Of(x.shape(), context.input(1)));
    Tensor& y = context.Allocate(0, x.shape());
    if (x.size() == 0) return OkStatus();
    const int64_t block = split.length * split.inner;
    const int64_t first = reverse_ ? block - split.inner : 0;
    const int64_t step = reverse_ ? -split.inner : split.inner;
    return Dispatch<Op::kTypes>(x.dtype(), [&]<typename T>() {
      context.pool().ParallelFor(split.outer, 2.0 * block, [&](int64_t begin, int64_t end) {
        for (int64_t at = begin * block + first; at < end * block; at += block) {
          ScanRows<Op>(x.data<T>() + at, y.data<T>() + at, split.length, step, split.inner,
                       exclusive_);
        }
      });
    });
  }

 private:
  bool exclusive_ = false;
  bool reverse_ = false;
};

template <typename Op>
void ScanOp(Registry& registry, std::string_view name, std::string_view types) {
  registry.Op(Cat(name, "(x: T, axis: Tidx) -> (out: T)"))
      .Attrs(types)
      .Attrs("exclusive: bool = false; reverse: bool = false; Tidx: indices = int32")
      .Shape(SameAsInput)
      .template Kernel<ScanKernel<Op>>()
      .ComputeAs("T", WidenNarrow);
}

}  // namespace

void RegisterScans(Registry& registry) {
  ScanOp<RunningSum>(registry, "Cumsum", "T: {numbers, quantized}");
  ScanOp<RunningProduct>(registry, "Cumprod", "T: {numbers, quantized}");
  ScanOp<RunningLogSumExp>(registry, "CumulativeLogsumexp", "T: floats");
}

}  // namespace thaw::impl
