// Optionals: how one branch of a conditional passes values that only its gradient needs.
#include "core/op.h"
#include "kernels/containers/item_gradients.h"
#include "kernels/containers/items.h"
#include "kernels/containers/ops.h"
#include "kernels/containers/variant.h"

namespace thaw::impl {
namespace {

// Has no items where it has no value.
struct Optional final : VariantValue {
  std::string Describe() const override {
    return Cat("an optional of ", Count(std::ssize(items), "tensor"));
  }
  std::shared_ptr<VariantValue> Copy() const override { return std::make_shared<Optional>(*this); }
};

StatusOr<Optional*> InputOptional(KernelContext& context) {
  THAW_REQUIRE(context.input(0).rank() == 0, "an optional must be a scalar, but has shape ",
               context.input(0).shape());
  return context.object<Optional>(0, "an optional");
}

Status OptionalFromInputs(KernelContext& context) {
  auto optional = std::make_shared<Optional>();
  optional->items.reserve(context.num_inputs());
  for (int i = 0; i < context.num_inputs(); ++i) {
    THAW_RETURN_IF_ERROR(optional->Adopt(optional->items.emplace_back(context.input(i))));
  }
  context.SetOutput(0, Tensor::Handle(DType::kVariant, std::move(optional)));
  return OkStatus();
}

Status OptionalHasValue(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const Optional* optional, InputOptional(context));
  context.SetOutput(0, Tensor::Scalar(!optional->items.empty()));
  return OkStatus();
}

Status OptionalValueShapes(ShapeContext& context) {
  const auto& shapes = context.attrs().Shapes("output_shapes");
  THAW_REQUIRE(std::ssize(shapes) == context.num_outputs(), "there are ",
               Count(std::ssize(shapes), "output shape"), " for ",
               Count(context.num_outputs(), "output type"));
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, shapes[i]);
  return OkStatus();
}

Status OptionalGetValue(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const Optional* optional, InputOptional(context));
  THAW_REQUIRE(!optional->items.empty(), "the optional has no value");
  const auto& shapes = context.attrs().Shapes("output_shapes");
  THAW_REQUIRE(std::ssize(optional->items) == context.num_outputs() &&
                   shapes.size() == optional->items.size(),
               "cannot get ", Count(context.num_outputs(), "tensor"), " of shapes ", shapes,
               " from ", optional->Describe());
  for (int i = 0; i < context.num_outputs(); ++i) {
    const Tensor& item = optional->items[i];
    THAW_REQUIRE(item.dtype() == context.output_type(i) && Admits(shapes[i], item.shape()),
                 "component ", i, " is ", item, ", not ", context.output_type(i), shapes[i]);
    OutputItem(context, i, item);
  }
  return OkStatus();
}

// The components are the items of an optional's gradient.
Status OptionalFromValueGradient(GradientContext& context) {
  for (int i = 0; i < context.num_inputs(); ++i) {
    if (!context.wants(i) || !HasItemGradients(context.input(i).dtype())) continue;
    context.Set(i,
                TakeGradient(Cut::kWhole, context.gradient(), context.Int(i), context.input(i))[1]);
  }
  return OkStatus();
}

Status OptionalGetValueGradient(GradientContext& context) {
  std::vector<Term> terms = {context.Ints({})};
  for (int i = 0; i < context.num_outputs(); ++i) {
    if (!context.has_gradient(i) || !HasItemGradients(context.output(i).dtype())) continue;
    terms.push_back(GradientOfItems(Cut::kWhole, context.Int(i), context.gradient(i)));
  }
  if (terms.size() > 1) context.Set(0, context.Op("_SumHeld", terms));
  return OkStatus();
}

}  // namespace

void RegisterOptionalOps(Registry& registry) {
  registry.Op("OptionalFromValue(components: Toutput_types) -> (optional: variant)")
      .Attrs("Toutput_types: list(type) >= 1")
      .Shape(ScalarShapes)
      .Gradient(OptionalFromValueGradient)
      .Kernel(OptionalFromInputs);
  registry.Op("OptionalNone() -> (optional: variant)")
      .Shape(ScalarShapes)
      .Kernel(OptionalFromInputs);
  registry.Op("OptionalHasValue(optional: variant) -> (has_value: bool)")
      .Shape(ScalarShapes)
      .Kernel(OptionalHasValue);
  registry.Op("OptionalGetValue(optional: variant) -> (components: output_types)")
      .Attrs("output_types: list(type) >= 1; output_shapes: list(shape) >= 1")
      .Shape(OptionalValueShapes)
      .Gradient(OptionalGetValueGradient)
      .Kernel(OptionalGetValue);
}

}  // namespace thaw::impl
