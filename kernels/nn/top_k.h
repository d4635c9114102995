// What TopK and InTopK ask of their inputs, on any device. Both check the shapes and return k.
#ifndef THAW_KERNELS_NN_TOP_K_H_
#define THAW_KERNELS_NN_TOP_K_H_

#include "core/kernel.h"

namespace thaw::impl {

StatusOr<int64_t> CheckTopK(const KernelContext& context);
StatusOr<int64_t> CheckInTopK(const KernelContext& context);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_NN_TOP_K_H_
