// The sum of a list of tensors.
#include <utility>

#include "kernels/math/arithmetic.h"
#include "kernels/math/ops.h"

namespace thaw::impl {
namespace {

Status AddNShape(ShapeContext& context) {
  PartialShape shape;
  for (int i = 0; i < context.num_inputs(); ++i) {
    THAW_ASSIGN_OR_RETURN(shape, MergeShapes(shape, context.input(i)));
  }
  context.Set(0, std::move(shape));
  return OkStatus();
}

class AddNKernel final : public BinaryKernel {
 public:
  AddNKernel() : BinaryKernel(Addition()) {}

  Status Run(KernelContext& context) const override {
    const int count = context.num_inputs();
    if (count == 1) {
      context.SetOutput(0, context.TakeInput(0));
      return OkStatus();
    }
    const Tensor& first = context.input(0);
    bool first_returns = false;  // If it does, the running sum must not overwrite it.
    for (int i = 1; i < count; ++i) {
      THAW_RETURN_IF_ERROR(RequireSameShape(first, context.input(i)));
      first_returns |= context.input(i).data<void>() == first.data<void>();
    }
    Tensor& sum = first_returns ? context.Allocate(0, first.shape())
                                : context.AllocateOrReuse(0, first.shape(), {0});
    for (int i = 1; i < count; ++i) {
      ApplyLoop(loop(), i == 1 ? first : sum, context.input(i), sum, context.pool());
    }
    return OkStatus();
  }
};

}  // namespace

void RegisterAddN(Registry& registry) {
  ElementwiseOp(registry, "AddN(inputs: N * T) -> (sum: T)", Addition())
      .Attrs("N: int >= 1")
      .Shape(AddNShape)
      .Kernel<AddNKernel>();
  ElementwiseOp(registry, "AccumulateNV2(inputs: N * T) -> (sum: T)", Addition())
      .Attrs("N: int >= 1; shape: shape")
      .Shape(AddNShape)
      .Kernel<AddNKernel>();
}

}  // namespace thaw::impl
