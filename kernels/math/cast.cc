// Conversion between dtypes.
#include <cstdint>
#include <span>

#include "core/op.h"
#include "core/truncate.h"
#include "kernels/math/broadcast.h"
#include "kernels/math/checks.h"
#include "kernels/math/ops.h"

namespace thaw::impl {
namespace {

template <typename T>
void ClearLowBits(Tensor& tensor, int count) {
  for (T& x : std::span(tensor.data<T>(), tensor.bytes() / sizeof(T))) x = WithoutLowBits(x, count);
}

Tensor Truncated(const Tensor& x, int dropped_bits) {
  Tensor truncated = x.dtype() == DType::kHalf ? Convert(x, DType::kFloat) : x.Clone();
  if ((DType::kFloat | DType::kComplex64).contains(truncated.dtype())) {
    ClearLowBits<float>(truncated, dropped_bits);
  } else {
    ClearLowBits<double>(truncated, dropped_bits);
  }
  return truncated;
}

void ConvertInto(const Tensor& x, Tensor& y, ThreadPool& pool) {
  const double cycles = kHalves.contains(x.dtype()) || kHalves.contains(y.dtype()) ? 5 : 0.5;
  ForElementRanges(pool, x.size(), cycles, [&](int64_t begin, int64_t end) {
    ConvertElements(x.dtype(), x.data<char>() + begin * SizeOf(x.dtype()), y.dtype(),
                    y.data<char>() + begin * SizeOf(y.dtype()), end - begin);
  });
}

class CastKernel final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    const DType from = context.attrs().Type("SrcT");
    const DType to = context.attrs().Type("DstT");
    if (from != to && !(kPlain.contains(from) && kPlain.contains(to))) {
      return Unimplemented("cannot cast ", from, " to ", to);
    }
    dropped_bits_ = BitsDroppedByCast(context.attrs());
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const Tensor& x = context.input(0);
    const DType to = context.output_type(0);
    if (x.dtype() == to) {
      context.SetOutput(0, context.TakeInput(0));
    } else if (dropped_bits_ > 0) {
      ConvertInto(Truncated(x, dropped_bits_), context.Allocate(0, x.shape()), context.pool());
    } else {
      ConvertInto(x, context.Allocate(0, x.shape()), context.pool());
    }
    return OkStatus();
  }

 private:
  int dropped_bits_ = 0;
};

Status CastGradient(GradientContext& context) {
  context.Set(0, context.Cast(context.gradient(), context.attrs().Type("SrcT")));
  return OkStatus();
}

}  // namespace

void RegisterCast(Registry& registry) {
  registry.Op("Cast(x: SrcT) -> (y: DstT)")
      .Attrs("SrcT: type; DstT: type; Truncate: bool = false")
      .Traits(kRearranges)
      .Shape(SameAsInput)
      .Kernel<CastKernel>()
      .Gradient(CastGradient);
}

}  // namespace thaw::impl
