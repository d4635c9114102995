// Running sums and products along an axis.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/op.h"
#include "kernels/math/axis_split.h"
#include "kernels/math/chain_rule.h"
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

// A scan along the node's axis in the other direction, which gathers for each input from the
// outputs that it reached.
Term ScanBackwards(GradientContext& context, std::string_view op, Term x) {
  Attrs attrs = context.attrs();
  attrs.Set("reverse", Attr::Of(!attrs.Bool("reverse")));
  return context.Op(op, {x, context.input(1)}, attrs);
}

Status CumsumGradient(GradientContext& context) {
  context.Set(0, ScanBackwards(context, "Cumsum", context.gradient()));
  return OkStatus();
}

// Dividing an input out of the products fails where it is zero. Only the first zero of a row
// has a gradient, which comes from the products with a one in its place.
Status CumprodGradient(GradientContext& context) {
  const Term x = context.Conj(context.input(0));
  const Term axis = context.input(1);
  const auto gather = [&](Term products) {
    return ScanBackwards(context, "Cumsum", products * context.gradient());
  };
  const Term is_nonzero = IsNonzero(x);
  const Term is_first_zero =
      (1 - is_nonzero) *
      context.Op("Cumprod", {is_nonzero, axis},
                 {{"exclusive", Attr::Of(true)}, {"reverse", context.attrs().Get("reverse")}});
  const Term mended = context.Op("Cumprod", {x + is_first_zero, axis}, context.attrs());
  context.Set(0, Apply("DivNoNan", gather(context.Conj(context.output())), x) +
                     Apply("MulNoNan", gather(mended), is_first_zero));
  return OkStatus();
}

// dx[i] sums dy[j] * exp(x[i] - y[j]). That is done in logarithms, lest exp(-y) overflow, and so
// for each sign of dy apart.
Status CumulativeLogsumexpGradient(GradientContext& context) {
  const auto from_positive = [&](Term dy) {
    const Term y = context.output();
    const Term nothing = context.Number(RunningLogSumExp::kIdentity, dy.dtype());
    const Term counts =
        Apply("LogicalAnd", Apply("Greater", dy, ZeroFor(dy)), Apply("NotEqual", y, nothing));
    const Term logs = context.Op("SelectV2", {counts, Apply("Log", dy) - y, nothing});
    return Apply("Exp", context.input(0) + ScanBackwards(context, "CumulativeLogsumexp", logs));
  };
  context.Set(0, from_positive(context.gradient()) - from_positive(-context.gradient()));
  return OkStatus();
}

template <typename Op>
void ScanOp(Registry& registry, std::string_view name, std::string_view types,
            GradientFunction gradient) {
  registry.Op(Cat(name, "(x: T, axis: Tidx) -> (out: T)"))
      .Attrs(types)
      .Attrs("exclusive: bool = false; reverse: bool = false; Tidx: indices = int32")
      .Shape(SameAsInput)
      .Gradient(gradient)
      .template Kernel<ScanKernel<Op>>()
      .ComputeAs("T", WidenNarrow);
}

}  // namespace

void RegisterScans(Registry& registry) {
  ScanOp<RunningSum>(registry, "Cumsum", "T: {numbers, quantized}", CumsumGradient);
  ScanOp<RunningProduct>(registry, "Cumprod", "T: {numbers, quantized}", CumprodGradient);
  ScanOp<RunningLogSumExp>(registry, "CumulativeLogsumexp", "T: floats",
                           CumulativeLogsumexpGradient);
}

}  // namespace thaw::impl
