// The kernels of Einsum and its gradient, for any device that can multiply stacks of matrices.
#ifndef THAW_KERNELS_PRODUCT_EINSUM_KERNEL_H_
#define THAW_KERNELS_PRODUCT_EINSUM_KERNEL_H_

#include <memory>

#include "core/op.h"
#include "kernels/product/batch_product.h"
#include "kernels/product/einsum_equation.h"

namespace thaw::impl {

// As MultiplyStacks, on a device other than the CPU, for which null stands.
using StackProduct = void (*)(Device&, const MatrixStack& a, const MatrixStack& b, Tensor& output);

class EinsumKernel final : public Kernel {
 public:
  explicit EinsumKernel(StackProduct product = nullptr) : product_(product) {}

  Status Prepare(PrepareContext& context) override;
  Status Run(KernelContext& context) const override;

 private:
  void PackWeights(PrepareContext& context);

  StackProduct product_;
  EinsumEquation equation_;
  std::shared_ptr<const PackedMatrix> packed_;
};

// The gradient of one operand, from its sizes, the output's gradient and any other operand.
// Nothing is conjugated.
class EinsumBackpropKernel final : public Kernel {
 public:
  explicit EinsumBackpropKernel(StackProduct product = nullptr) : product_(product) {}

  Status Prepare(PrepareContext& context) override;
  Status Run(KernelContext& context) const override;

 private:
  StackProduct product_;
  EinsumEquation equation_;
  int64_t operand_ = 0;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_EINSUM_KERNEL_H_
