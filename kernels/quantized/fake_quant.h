// What the fake quantization kernels of every device share.
#ifndef THAW_KERNELS_QUANTIZED_FAKE_QUANT_H_
#define THAW_KERNELS_QUANTIZED_FAKE_QUANT_H_

#include "core/kernel.h"
#include "kernels/quantized/nudged_grid.h"

namespace thaw::impl {

// Where an op has its range from.
enum class RangeSource : uint8_t { kAttrs, kScalars, kChannels };

constexpr Scaling ScalingFor(RangeSource source) {
  return source == RangeSource::kScalars ? Scaling::kByDivision : Scaling::kByInverse;
}

// The values are input `first`: after any gradients, and before any bounds. It reads no element.
StatusOr<GridCodes> CheckFakeQuant(const KernelContext& context, RangeSource source, int first);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_QUANTIZED_FAKE_QUANT_H_
