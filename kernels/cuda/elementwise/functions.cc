// The ops that apply one function to each element, or to each pair.
#include <utility>

#include "kernels/cuda/device/op.h"
#include "kernels/cuda/elementwise/arithmetic.h"
#include "kernels/cuda/elementwise/family.h"
#include "kernels/cuda/elementwise/map_args.h"
#include "kernels/math/checks.h"
#include "kernels/math/elementwise.h"

namespace thaw::impl::gpu {
namespace {

// Device code reads uint64 as int64, which serves only where order and sign do not matter.
constexpr DTypeSet kAllBits = kReals | kQuantized | DType::kBool;
constexpr DTypeSet kOrdered = kAllBits - DType::kUint64;

float ParameterOf(const Attrs& attrs) {
  if (attrs.Has("alpha")) return attrs.Float("alpha");
  return attrs.Has("tolerance") ? attrs.Float("tolerance") : 0;
}

class GpuUnaryKernel final : public Kernel {
 public:
  explicit GpuUnaryKernel(Unary function) : function_(function) {}

  Status Prepare(PrepareContext& context) override {
    parameter_ = ParameterOf(context.attrs());
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const Tensor& x = context.input(0);
    MapInto(Gpu::Of(context), function_, x, context.AllocateOrReuse(0, x.shape(), {0}), parameter_);
    return OkStatus();
  }

 private:
  Unary function_;
  float parameter_ = 0;
};

enum class Shapes : uint8_t { kBroadcast, kSame };

class GpuBinaryKernel final : public Kernel {
 public:
  GpuBinaryKernel(Binary function, Shapes shapes) : function_(function), shapes_(shapes) {}

  Status Prepare(PrepareContext& context) override {
    const Attrs& attrs = context.attrs();
    parameter_ = ParameterOf(attrs);
    answers_mismatch_ = (function_ == Binary::kEqual || function_ == Binary::kNotEqual) &&
                        !attrs.Bool("incompatible_shape_error");
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const Tensor& x = context.input(0);
    const Tensor& y = context.input(1);
    if (shapes_ == Shapes::kSame) THAW_RETURN_IF_ERROR(RequireSameShape(x, y));
    StatusOr<Shape> shape = BroadcastShapes(x.shape(), y.shape());
    if (shape.ok()) {
      Tensor& z = context.AllocateOrReuse(0, *std::move(shape), {0, 1});
      MapInto(Gpu::Of(context), function_, x, y, z, parameter_);
      return OkStatus();
    }
    if (!answers_mismatch_) return shape.status();
    context.SetOutput(0, Tensor::Scalar(function_ == Binary::kNotEqual));
    return OkStatus();
  }

 private:
  Binary function_;
  Shapes shapes_;
  float parameter_ = 0;
  bool answers_mismatch_ = false;
};

Status CastKernel(KernelContext& context) {
  const Tensor& x = context.input(0);
  if (x.dtype() == context.output_type(0)) {
    context.SetOutput(0, context.TakeInput(0));
  } else {
    CastInto(Gpu::Of(context), x, context.Allocate(0, x.shape()),
             BitsDroppedByCast(context.attrs()));
  }
  return OkStatus();
}

Status CheckNumericsKernel(KernelContext& context) {
  Gpu& gpu = Gpu::Of(context);
  const Tensor& x = context.SetOutput(0, context.TakeInput(0));
  const Fault fault = gpu.DeferCheck(
      {x},
      [message = std::string(context.attrs().String("message"))](std::span<const Tensor> evidence) {
        return RequireFinite(Convert(evidence[0], DType::kDouble), message);
      });
  gpu.Launch(FindNonFiniteArgs{gpu.In(x), x.dtype(), x.size(), fault});
  return OkStatus();
}

template <typename Function>
struct NamedFunction {
  const char* op;
  Function function;
};

void RegisterUnaryKernels(Registry& registry) {
  using enum Unary;
  // clang-format off
  constexpr NamedFunction<Unary> kOfOrdered[] = {
      {"Neg", kNeg}, {"Abs", kAbs}, {"Sign", kSign}, {"Reciprocal", kReciprocal},
      {"Inv", kReciprocal}, {"Sqrt", kSqrt}, {"Rsqrt", kRsqrt},
      {"Exp", kExp}, {"Expm1", kExpm1}, {"Log", kLog}, {"Log1p", kLog1p},
      {"Sigmoid", kSigmoid}, {"Tanh", kTanh},
      {"Relu", kRelu}, {"Relu6", kRelu6}, {"LeakyRelu", kLeakyRelu}, {"Elu", kElu}, {"Selu", kSelu},
      {"Softplus", kSoftplus}, {"Softsign", kSoftsign},
      {"Sin", kSin}, {"Cos", kCos}, {"Tan", kTan}, {"Asin", kAsin}, {"Acos", kAcos},
      {"Atan", kAtan}, {"Sinh", kSinh}, {"Cosh", kCosh}, {"Asinh", kAsinh}, {"Acosh", kAcosh},
      {"Atanh", kAtanh},
      {"Erf", kErf}, {"Erfc", kErfc}, {"Erfinv", kErfinv}, {"Ndtri", kNdtri}, {"Lgamma", kLgamma},
      {"Digamma", kDigamma},
      {"Floor", kFloor}, {"Ceil", kCeil}, {"Round", kRound}, {"Rint", kRound},
      {"IsNan", kIsNan}, {"IsInf", kIsInf}, {"IsFinite", kIsFinite}};
  constexpr NamedFunction<Unary> kOfBits[] = {
      {"Square", kSquare}, {"Invert", kInvert}, {"PopulationCount", kPopulationCount}};
  // clang-format on
  const auto add = [&](std::span<const NamedFunction<Unary>> ops, DTypeSet dtypes) {
    for (const auto& [op, function] : ops) {
      GpuOp(registry, op).Only("T", dtypes).Kernel<GpuUnaryKernel>(function);
    }
  };
  add(kOfOrdered, kOrdered);
  add(kOfBits, kAllBits);
  GpuOp(registry, "LogicalNot").Kernel<GpuUnaryKernel>(kLogicalNot);
}

void RegisterBinaryKernels(Registry& registry) {
  using enum Binary;
  // clang-format off
  constexpr NamedFunction<Binary> kSums[] = {{"Add", kAdd}, {"AddV2", kAdd}, {"Sub", kSub}};
  constexpr NamedFunction<Binary> kOfBits[] = {
      {"Mul", kMul}, {"Equal", kEqual}, {"NotEqual", kNotEqual},
      {"BitwiseAnd", kBitwiseAnd}, {"BitwiseOr", kBitwiseOr}, {"BitwiseXor", kBitwiseXor}};
  constexpr NamedFunction<Binary> kOfOrdered[] = {
      {"SquaredDifference", kSquaredDifference}, {"MulNoNan", kMulNoNan}, {"Pow", kPow},
      {"Maximum", kMaximum}, {"Minimum", kMinimum},
      {"Div", kDiv}, {"RealDiv", kDiv}, {"FloorDiv", kFloorDiv}, {"TruncateDiv", kTruncateDiv},
      {"DivNoNan", kDivNoNan}, {"Mod", kMod}, {"TruncateMod", kMod}, {"FloorMod", kFloorMod},
      {"Xdivy", kXdivy}, {"Xlogy", kXlogy}, {"Xlog1py", kXlog1py},
      {"Atan2", kAtan2}, {"NextAfter", kNextAfter},
      {"Less", kLess}, {"LessEqual", kLessEqual},
      {"Greater", kGreater}, {"GreaterEqual", kGreaterEqual},
      {"LeftShift", kLeftShift}, {"RightShift", kRightShift}};
  constexpr NamedFunction<Binary> kGradients[] = {
      {"ReciprocalGrad", kReciprocalGrad}, {"InvGrad", kReciprocalGrad},
      {"SqrtGrad", kSqrtGrad}, {"RsqrtGrad", kRsqrtGrad},
      {"SigmoidGrad", kSigmoidGrad}, {"TanhGrad", kTanhGrad},
      {"ReluGrad", kReluGrad}, {"Relu6Grad", kRelu6Grad}, {"LeakyReluGrad", kLeakyReluGrad},
      {"EluGrad", kEluGrad}, {"SeluGrad", kSeluGrad},
      {"SoftplusGrad", kSoftplusGrad}, {"SoftsignGrad", kSoftsignGrad}};
  // clang-format on
  const auto add = [&](std::span<const NamedFunction<Binary>> ops, DTypeSet dtypes, Shapes shapes) {
    for (const auto& [op, function] : ops) {
      GpuOp(registry, op).Only("T", dtypes).Kernel<GpuBinaryKernel>(function, shapes);
    }
  };
  add(kSums, kNumbers, Shapes::kBroadcast);
  add(kOfBits, kAllBits, Shapes::kBroadcast);
  add(kOfOrdered, kOrdered, Shapes::kBroadcast);
  add(kGradients, kOrdered, Shapes::kSame);
  GpuOp(registry, "ApproximateEqual")
      .Only("T", kFloats)
      .Kernel<GpuBinaryKernel>(kApproximateEqual, Shapes::kSame);
  GpuOp(registry, "LogicalAnd").Kernel<GpuBinaryKernel>(kLogicalAnd, Shapes::kBroadcast);
  GpuOp(registry, "LogicalOr").Kernel<GpuBinaryKernel>(kLogicalOr, Shapes::kBroadcast);
}

}  // namespace

void RegisterFunctionKernels(Registry& registry) {
  RegisterUnaryKernels(registry);
  RegisterBinaryKernels(registry);
  GpuOp(registry, "Cast").Only("SrcT", kAllBits).Only("DstT", kAllBits).Kernel(CastKernel);
  for (const char* op : {"CheckNumerics", "CheckNumericsV2"}) {
    GpuOp(registry, op).Kernel(CheckNumericsKernel);
  }
}

}  // namespace thaw::impl::gpu
