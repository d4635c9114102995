// All that a .cu file needs. Each is compiled twice: by nvcc, and as C++ for the simulated GPU.
#ifndef THAW_KERNELS_CUDA_LAUNCH_DEVICE_CODE_H_
#define THAW_KERNELS_CUDA_LAUNCH_DEVICE_CODE_H_

#include "kernels/cuda/launch/atomics.h"        // IWYU pragma: export
#include "kernels/cuda/launch/block.h"          // IWYU pragma: export
#include "kernels/cuda/launch/elements.h"       // IWYU pragma: export
#include "kernels/cuda/launch/queue.h"          // IWYU pragma: export
#include "kernels/cuda/launch/routine_table.h"  // IWYU pragma: export

#endif  // THAW_KERNELS_CUDA_LAUNCH_DEVICE_CODE_H_
