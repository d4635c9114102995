// Relu and its relatives. Sigmoid and Tanh stand in kernels/math.
#include <cmath>

#include "kernels/activation/ops.h"
#include "kernels/activation/selu.h"
#include "kernels/math/chain_rule.h"
#include "kernels/math/elementwise.h"
#include "kernels/math/scalar_math.h"

namespace thaw::impl {
namespace {

template <DTypeSet kAllowed, typename Function>
OpBuilder ActivationOp(Registry& registry, std::string_view name, Function function,
                       const UnaryOptions& options = {}) {
  return UnaryOp<kAllowed>(registry, Cat(name, "(features: T) -> (activations: T)"), function,
                           options);
}

// `known` names the second input: the activation's features, or its outputs.
template <DTypeSet kAllowed, typename Function>
OpBuilder BackpropOp(Registry& registry, std::string_view name, std::string_view known,
                     Function function, TunedBinary tuned = TunedBinary::kNone) {
  return BinaryOp<kAllowed>(registry, Cat(name, "(gradients: T, ", known, ": T) -> (backprops: T)"),
                            function, {.tuned = tuned, .check = RequireSameShape});
}

class LeakyReluKernel final : public BinaryKernel {
 public:
  LeakyReluKernel()
      : BinaryKernel(MakeBinary<kFloats>([](auto x, auto slope) { return x > 0 ? x : x * slope; },
                                         {.tuned = TunedBinary::kLeakyRelu})) {}

  Status Prepare(PrepareContext& context) override {
    slope_ = Convert(Tensor::Scalar(context.attrs().Float("alpha")), context.attrs().Type("T"));
    return BinaryKernel::Prepare(context);
  }

  Status Run(KernelContext& context) const override {
    const Tensor& x = context.input(0);
    ApplyLoop(loop(), x, slope_, context.AllocateOrReuse(0, x.shape(), {0}), context.pool());
    return OkStatus();
  }

 private:
  Tensor slope_;
};

Status LeakyReluGrad(KernelContext& context) {
  const Tensor& gradients = context.input(0);
  THAW_RETURN_IF_ERROR(RequireSameShape(gradients, context.input(1)));
  const float slope = context.attrs().Float("alpha");
  Tensor& backprops = context.AllocateOrReuse(0, gradients.shape(), {0, 1});
  return Dispatch<kWideFloats>(gradients.dtype(), [&]<typename T>() {
    const T* dy = gradients.data<T>();
    const T* x = context.input(1).data<T>();
    T* dx = backprops.data<T>();
    context.pool().ParallelFor(gradients.size(), 1, [=](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) dx[i] = dy[i] * (x[i] > 0 ? 1 : slope);
    });
  });
}

// The next op mostly needs the output too, so a loop keeps one tensor where the slope can be
// told from that.
template <bool kFromOutput>
Status ActivationGradient(GradientContext& context) {
  const Term known = kFromOutput ? context.output() : context.input(0);
  context.Set(0, context.Op(Cat(context.call().op->name, "Grad"), {context.gradient(), known},
                            context.attrs()));
  return OkStatus();
}

// A backprop op scales its first input by a slope that depends on the second. `Formula` gives
// the gradient of the second.
template <typename Formula>
GradientFunction BackpropGradient(Formula /*formula*/) {
  return [](GradientContext& context) {
    const BinaryTerms t = {context.input(0), context.input(1), context.output(),
                           context.gradient()};
    context.Set(0, context.Op(context.call().op->name, {t.dz, t.y}, context.attrs()));
    context.Set(1, Formula()(t));
    return OkStatus();
  };
}

constexpr auto kFlatSlope = [](BinaryTerms t) { return Apply("ZerosLike", t.dz); };
constexpr auto kExponentialSlope = [](BinaryTerms t) {
  return OnlyWhere(Apply("Less", t.y, ZeroFor(t.y)), t.dz * t.x);
};

void RegisterSmoothRectifiers(Registry& registry) {
  ActivationOp<kFloats>(registry, "Elu", [](auto x) { return x < 0 ? std::expm1(x) : x; },
                        {.tuned = TunedUnary::kElu, .cost = Cost::kHeavy})
      .Gradient(ActivationGradient<true>);
  BackpropOp<kFloats>(registry, "EluGrad", "outputs", [](auto dy, auto y) {
    return y < 0 ? dy * (y + 1) : dy;
  }).Gradient(BackpropGradient(kExponentialSlope));
  ActivationOp<kFloats>(registry, "Selu",
                        []<typename T>(T x) -> T {
                          return x < 0 ? kSeluScaledAlpha * std::expm1(x) : kSeluScale * x;
                        },
                        {.cost = Cost::kHeavy})
      .Gradient(ActivationGradient<true>);
  BackpropOp<kFloats>(registry, "SeluGrad", "outputs", []<typename T>(T dy, T y) {
    return dy * (y < 0 ? y + static_cast<T>(kSeluScaledAlpha) : static_cast<T>(kSeluScale));
  }).Gradient(BackpropGradient(kExponentialSlope));
  ActivationOp<kFloats>(
      registry, "Softplus",
      []<typename T>(T x) { return Larger(x, T{0}) + std::log1p(std::exp(-std::abs(x))); },
      {.tuned = TunedUnary::kSoftplus, .cost = Cost::kHeavy})
      .Gradient(ChainRule([](UnaryTerms t) { return t.dy * Apply("Sigmoid", t.x); }));
  BackpropOp<kFloats>(registry, "SoftplusGrad", "features", [](auto dy, auto x) {
    return dy * Logistic(x);
  }).Gradient(BackpropGradient([](BinaryTerms t) { return t.dz * t.z * Apply("Sigmoid", -t.y); }));
  ActivationOp<kFloats>(registry, "Softsign", [](auto x) {
    return x / (1 + std::abs(x));
  }).Gradient(ActivationGradient<false>);
  BackpropOp<kFloats>(registry, "SoftsignGrad", "features", [](auto dy, auto x) {
    return dy / ((1 + std::abs(x)) * (1 + std::abs(x)));
  }).Gradient(BackpropGradient([](BinaryTerms t) {
    return -2 * t.dz * t.z * Apply("Sign", t.y) / (1 + Apply("Abs", t.y));
  }));
}

}  // namespace

void RegisterRectifiers(Registry& registry) {
  ActivationOp<kReals | DType::kQint8>(registry, "Relu",
                                       []<typename T>(T x) { return Larger(x, T{0}); },
                                       {.tuned = TunedUnary::kRelu})
      .Gradient(ActivationGradient<true>);
  BackpropOp<kReals>(
      registry, "ReluGrad", "features",
      []<typename T>(T dy, T x) { return dy * static_cast<T>(x > 0); }, TunedBinary::kReluGrad)
      .Gradient(BackpropGradient(kFlatSlope));
  ActivationOp<kReals>(registry, "Relu6",
                       []<typename T>(T x) { return Smaller(Larger(x, T{0}), T{6}); },
                       {.tuned = TunedUnary::kRelu6})
      .Gradient(ActivationGradient<true>);
  BackpropOp<kReals>(registry, "Relu6Grad", "features", []<typename T>(T dy, T x) {
    return dy * static_cast<T>(x > 0 && x < 6);
  }).Gradient(BackpropGradient(kFlatSlope));
  constexpr std::string_view kLeakyAttrs = "alpha: float = 0.2; T: floats = float32";
  registry.Op("LeakyRelu(features: T) -> (activations: T)")
      .Attrs(kLeakyAttrs)
      .Shape(SameAsInput)
      .Kernel<LeakyReluKernel>()
      .ComputeAs("T", WidenHalves)
      .Gradient(ActivationGradient<false>);
  registry.Op("LeakyReluGrad(gradients: T, features: T) -> (backprops: T)")
      .Attrs(kLeakyAttrs)
      .Shape(SameAsInput)
      .Kernel(LeakyReluGrad)
      .ComputeAs("T", WidenHalves)
      .Gradient(BackpropGradient(kFlatSlope));
  RegisterSmoothRectifiers(registry);
}

}  // namespace thaw::impl
