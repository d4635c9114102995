// The stand-ins' matrix product. It shares nothing with the CPU kernels that it is tested against.
#ifndef THAW_KERNELS_CUDA_SIM_HOST_GEMM_H_
#define THAW_KERNELS_CUDA_SIM_HOST_GEMM_H_

#include <cstdint>

namespace thaw::impl::gpu::sim {

template <typename T>
struct HostMatrix {
  T at(int64_t row, int64_t column) const { return data[row * row_step + column * column_step]; }

  const T* data;
  int64_t row_step;
  int64_t column_step;
};

// c[m, n] += a[m, k] * b[k, n], where the rows of c start `c_step` apart.
void AddProduct(int64_t m, int64_t n, int64_t k, HostMatrix<float> a, HostMatrix<float> b, float* c,
                int64_t c_step);
void AddProduct(int64_t m, int64_t n, int64_t k, HostMatrix<double> a, HostMatrix<double> b,
                double* c, int64_t c_step);

}  // namespace thaw::impl::gpu::sim

#endif  // THAW_KERNELS_CUDA_SIM_HOST_GEMM_H_
