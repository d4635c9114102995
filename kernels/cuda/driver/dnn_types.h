// The types that all of cuDNN's calls share.
#ifndef THAW_KERNELS_CUDA_DRIVER_DNN_TYPES_H_
#define THAW_KERNELS_CUDA_DRIVER_DNN_TYPES_H_

#include <cstddef>
#include <cstdint>

namespace thaw::impl::gpu {

using DnnHandle = struct OpaqueDnn*;
using DnnTensor = struct OpaqueDnnTensor*;

// NOLINTBEGIN(performance-enum-size): the library's enums are ints.
enum class DnnStatus : int {
  kSuccess = 0,
  kBadParam = 2000,
  kNotSupported = 3000,
  kInternalError = 4000,
  kHostAllocationFailed = 4003,
  kDeviceAllocationFailed = 4004,
  kExecutionFailed = 5000,
};
enum class DnnType : int { kFloat = 0, kDouble = 1, kHalf = 2, kBfloat16 = 9 };
// For float32, only kFma rules out TF32.
enum class DnnMath : int { kDefault = 0, kTensorOp = 1, kFma = 3 };
// NOLINTEND(performance-enum-size)

// The thousands of a status are its kind, and the rest is detail.
constexpr DnnStatus KindOf(DnnStatus status) {
  return static_cast<DnnStatus>(static_cast<int>(status) / 1000 * 1000);
}

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DRIVER_DNN_TYPES_H_
