// Conversion between dtypes.
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <type_traits>

#include "core/op.h"
#include "kernels/math/broadcast.h"
#include "kernels/math/ops.h"

namespace thaw::impl {
namespace {

// The stored bits of the mantissa of a float, or of each part of a complex number.
int MantissaBits(DType dtype) {
  if (dtype == DType::kBfloat16) return 7;
  if (dtype == DType::kHalf) return 10;
  return dtype == DType::kFloat || dtype == DType::kComplex64 ? 23 : 52;
}

template <typename T>
void ClearLowBits(Tensor& tensor, int count) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  for (T& x : std::span(tensor.data<T>(), tensor.bytes() / sizeof(T))) {
    if (!std::isnan(x)) x = std::bit_cast<T>(std::bit_cast<Bits>(x) >> count << count);
  }
}

// Without the bits that `to` has no room for, so that converting rounds towards zero.
Tensor TruncatedFor(const Tensor& x, DType to) {
  const int excess = MantissaBits(x.dtype()) - MantissaBits(to);
  if (excess <= 0) return x;
  Tensor truncated = x.dtype() == DType::kHalf ? Convert(x, DType::kFloat) : x.Clone();
  const int bits = MantissaBits(truncated.dtype());
  if (bits == MantissaBits(DType::kFloat)) {
    ClearLowBits<float>(truncated, bits - MantissaBits(to));
  } else {
    ClearLowBits<double>(truncated, excess);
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
    truncates_ = context.attrs().Bool("Truncate") && ((from | to) - kFloats - kComplexes).empty();
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const Tensor& x = context.input(0);
    const DType to = context.output_type(0);
    if (x.dtype() == to) {
      context.SetOutput(0, context.TakeInput(0));
    } else if (truncates_) {
      ConvertInto(TruncatedFor(x, to), context.Allocate(0, x.shape()), context.pool());
    } else {
      ConvertInto(x, context.Allocate(0, x.shape()), context.pool());
    }
    return OkStatus();
  }

 private:
  bool truncates_ = false;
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
