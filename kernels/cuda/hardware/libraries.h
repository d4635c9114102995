// One GPU's handles of cuBLAS, cuDNN and NCCL. Each is used and destroyed with that GPU current.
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

class NcclSession {
 public:
  DriverStatus Open(const NcclApi** api, void** stream);
  DriverStatus Order(cudaStream_t main, NcclOrder order);
  void Close();

 private:
  cudaStream_t stream_ = nullptr;
  cudaEvent_t event_ = nullptr;
};

}  // namespace thaw::impl::gpu

#endif  // THAW_KERNELS_CUDA_HARDWARE_LIBRARIES_H_
