// What a fused op does after its product: sums, and an activation.
#ifndef THAW_KERNELS_PRODUCT_PRODUCT_TAIL_H_
#define THAW_KERNELS_PRODUCT_PRODUCT_TAIL_H_

#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/op.h"
#include "kernels/product/window.h"
#include "kernels/simd/epilogue.h"

namespace thaw::impl {

// For thaw's own fused ops, whose inputs after the first two are `addends: N * T`. Each is added
// as AddV2 would, or without `broadcasts` as AddN would. Then come the curve and the clamp.
inline constexpr std::string_view kTailAttrs =
    "T: {float}; N: int >= 0; broadcasts: bool = true; alpha: float = 0; clamp: list(float) = []; "
    "curve: {'', 'LeakyRelu', 'Elu', 'Tanh', 'Sigmoid', 'GeluExact', 'GeluApproximate'} = ''";
// For TensorFlow's fused ops, whose inputs after the first two serve the `fused_ops`.
inline constexpr std::string_view kFusedOpsAttrs =
    "num_args: int >= 0; fused_ops: list(string) = []; epsilon: float = 0.0001; "
    "leakyrelu_alpha: float = 0.2";

// Replaces `sum` by `sum + addend`, as AddV2 would. For float and double.
Status AddBroadcasting(const Tensor& addend, Tensor& sum, ThreadPool& pool);

class ProductTail {
 public:
  // What comes first, from the inputs between the product's and the addends.
  enum class Lead : uint8_t { kNothing, kBiasAdd, kBatchNorm };
  // Fills its tensor, which has the channels last. The epilogue is empty unless that is float32.
  using Product = absl::FunctionRef<void(const Epilogue&, Tensor&)>;

  // Of either kind of fused op. Any other op has a tail that does nothing.
  static StatusOr<ProductTail> Parse(const OpCall& call);
  // Sets the output, given the shape of the product.
  static Status InferShape(ShapeContext& context, PartialShape product);

  // Sets the output. `shape` is the product's, with the channels last. Where the op has
  // them first, `channels_first` is its window.
  Status Run(KernelContext& context, const Shape& shape, const WindowAttrs* channels_first,
             Product product) const;

  // For a device that has its own way to run the tail. `shape` is as for Run.
  Status CheckArgs(const KernelContext& context, const Shape& shape) const;
  bool is_fused() const { return is_fused_; }
  Lead lead() const { return lead_; }
  int first_addend() const { return first_addend_; }
  float epsilon() const { return epsilon_; }
  const Activation& activation() const { return activation_; }

 private:
  Status ParseFusedOps(const OpCall& call);
  bool TryEpilogue(KernelContext& context, const Shape& shape, const WindowAttrs* channels_first,
                   Product product) const;
  Status RunStepByStep(KernelContext& context, const Shape& shape,
                       const WindowAttrs* channels_first, Product product) const;

  bool is_fused_ = false;
  bool broadcasts_ = true;
  Lead lead_ = Lead::kNothing;
  int first_addend_ = 2;
  float epsilon_ = 0;
  Activation activation_;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_PRODUCT_PRODUCT_TAIL_H_
