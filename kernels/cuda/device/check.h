#ifndef THAW_KERNELS_CUDA_DEVICE_CHECK_H_
#define THAW_KERNELS_CUDA_DEVICE_CHECK_H_

#include "core/status.h"
#include "kernels/cuda/driver/driver.h"

namespace thaw::impl::gpu {

// RESOURCE_EXHAUSTED only where the driver itself says so.
inline Status ToStatus(const DriverStatus& status) {
  if (status.ok()) [[likely]]
    return OkStatus();
  return MakeError(status.is_out_of_memory ? StatusCode::kResourceExhausted : StatusCode::kInternal,
                   {TextPiece(status.call), TextPiece(" failed: "), TextPiece(status.error)});
}

inline void ThrowIfFailed(const DriverStatus& status) { impl::ThrowIfFailed(ToStatus(status)); }
using impl::ThrowIfFailed;

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_DEVICE_CHECK_H_
