// The sum of a list of tensors.
#include <utility>

#include "kernels/containers/variant_math.h"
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

class AddNKernel final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    const DType dtype = context.attrs().Type("T");
    if (dtype != DType::kVariant) add_ = Addition().For(dtype);
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const int count = context.num_inputs();
    const Tensor& first = context.input(0);
    bool first_returns = false;  // If it does, the running sum must not overwrite it.
    for (int i = 1; i < count; ++i) {
      THAW_RETURN_IF_ERROR(RequireSameShape(first, context.input(i)));
      first_returns |= context.input(i).data<void>() == first.data<void>();
    }
    if (count == 1 || first.dtype() == DType::kVariant) {
      Tensor& sum = context.SetOutput(0, first_returns ? first : context.TakeInput(0));
      for (int i = 1; i < count; ++i) THAW_RETURN_IF_ERROR(NestedAdd(sum, context.input(i)));
      return OkStatus();
    }
    Tensor& sum = first_returns ? context.Allocate(0, first.shape())
                                : context.AllocateOrReuse(0, first.shape(), {0});
    for (int i = 1; i < count; ++i) {
      ApplyLoop(add_, i == 1 ? first : sum, context.input(i), sum, context.pool());
    }
    return OkStatus();
  }

 private:
  TypedLoop<BinaryLoop> add_;
};

Status AddNGradient(GradientContext& context) {
  for (int i = 0; i < context.num_inputs(); ++i) context.Set(i, context.gradient());
  return OkStatus();
}

void AddNOp(Registry& registry, std::string_view name, std::string_view attrs) {
  registry.Op(Cat(name, "(inputs: N * T) -> (sum: T)"))
      .Attrs(attrs)
      .Shape(AddNShape)
      .Gradient(AddNGradient)
      .Kernel<AddNKernel>()
      .ComputeAs("T", WidenNarrow);
}

}  // namespace

void RegisterAddN(Registry& registry) {
  AddNOp(registry, "AddN", "N: int >= 1; T: {numbers, quantized, variant}");
  AddNOp(registry, "AccumulateNV2", "N: int >= 1; T: {numbers, quantized}; shape: shape");
}

}  // namespace thaw::impl
