// What a family's list of files needs. Both the library and the modules include those lists,
// and each calls only its half.
#ifndef THAW_KERNELS_CUDA_DRIVER_FAMILY_H_
#define THAW_KERNELS_CUDA_DRIVER_FAMILY_H_

namespace thaw::impl {
class Registry;
namespace gpu {
class RoutineTable;
}  // namespace gpu
}  // namespace thaw::impl

#endif  // THAW_KERNELS_CUDA_DRIVER_FAMILY_H_
