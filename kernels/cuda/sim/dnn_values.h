// The tensors of a call to a stand-in. They are checked when made, and used by the queued work.
#ifndef THAW_KERNELS_CUDA_SIM_DNN_VALUES_H_
#define THAW_KERNELS_CUDA_SIM_DNN_VALUES_H_

#include <initializer_list>

#include "kernels/cuda/launch/elements.h"
#include "kernels/cuda/sim/dnn.h"

namespace thaw::impl::gpu::sim {

struct DnnOperand {
  DnnOperand(DnnHandle handle, DnnTensor descriptor, const void* first) : data(first) {
    Require(descriptor != nullptr && !descriptor->sizes.empty(), "a descriptor is not set");
    shape = *descriptor;
    Require(IsPacked(shape, false) || IsPacked(shape, true), "a tensor is not packed");
    for (const int extent : shape.sizes) size *= extent;
    dtype = DTypeOf(shape.type);
    RequireOnDevice(handle, data, bytes(), "a tensor");
  }

  size_t bytes() const { return size * BytesOf(shape.type); }
  double operator[](int64_t i) const {
    return dtype == DType::kDouble ? Load<double>(data, dtype, i) : Load<float>(data, dtype, i);
  }

  OpaqueDnnTensor shape;
  DType dtype;
  int64_t size = 1;
  const void* data;
};

// Its elements become alpha * value + beta * old.
struct DnnResult : DnnOperand {
  DnnResult(DnnHandle handle, DnnTensor descriptor, void* first)
      : DnnOperand(handle, descriptor, first) {}
  DnnResult(DnnHandle handle, DnnTensor descriptor, void* first, const void* alpha_on_host,
            const void* beta_on_host, std::initializer_list<const DnnOperand*> operands)
      : DnnOperand(handle, descriptor, first),
        alpha(ReadFactor(handle, alpha_on_host, shape.type)),
        beta(ReadFactor(handle, beta_on_host, shape.type)) {
    for (const DnnOperand* operand : operands) {
      Require(!Overlap(data, bytes(), operand->data, operand->bytes()),
              "the result overlaps an operand");
    }
  }

  void Set(int64_t i, double value) const {
    value *= alpha;
    if (beta != 0) value += beta * (*this)[i];
    if (dtype == DType::kDouble) return Store(const_cast<void*>(data), dtype, i, value);
    Store(const_cast<void*>(data), dtype, i, static_cast<float>(value));
  }

  double alpha = 1;
  double beta = 0;
};

inline void RequireAlike(const DnnOperand& a, const DnnOperand& b) {
  Require(
      a.dtype == b.dtype && a.shape.sizes == b.shape.sizes && a.shape.strides == b.shape.strides,
      "two tensors differ in type, sizes or strides");
}

}  // namespace thaw::impl::gpu::sim

#endif  // THAW_KERNELS_CUDA_SIM_DNN_VALUES_H_
