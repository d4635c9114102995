// One GPU's handles of cuBLAS and cuDNN. Each is used and destroyed with that GPU current.
#ifndef THAW_KERNELS_CUDA_HARDWARE_LIBRARIES_H_
#define THAW_KERNELS_CUDA_HARDWARE_LIBRARIES_H_

#include <cuda_runtime_api.h>

#include "kernels/cuda/driver/driver.h"

namespace thaw::impl::gpu {

class BlasSession {
 public:
  DriverStatus Open(cudaStream_t stream, const BlasApi** api, void** handle);
  void Close();

 private:
  DriverStatus Start(cudaStream_t stream);

  void* handle_ = nullptr;
  void* workspace_ = nullptr;
};

class DnnSession {
 public:
  DriverStatus Open(cudaStream_t stream, const DnnApi** api, void** handle);
  void Close();

 private:
  void* handle_ = nullptr;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_HARDWARE_LIBRARIES_H_
