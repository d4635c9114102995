// From Klambauer et al., "Self-normalizing neural networks" (2017). Device code shares these.
#ifndef THAW_KERNELS_ACTIVATION_SELU_H_
#define THAW_KERNELS_ACTIVATION_SELU_H_

namespace thaw::impl {

inline constexpr double kSeluScale = 1.0507009873554805;
inline constexpr double kSeluScaledAlpha = 1.7580993408473769;

}  // namespace thaw::impl

#endif  // THAW_KERNELS_ACTIVATION_SELU_H_
