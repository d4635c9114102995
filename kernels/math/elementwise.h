// Declares an elementwise op from its signature and a generic lambda:
//
//   UnaryOp<kInexact>(registry, "Sin(x: T) -> (y: T)", [](auto x) { return std::sin(x); });
//
// The template argument is the set of dtypes for T. Only the innermost loop is compiled for each
// op and dtype; broadcasting, threads and the reuse of memory are shared.
#ifndef THAW_KERNELS_MATH_ELEMENTWISE_H_
#define THAW_KERNELS_MATH_ELEMENTWISE_H_

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "core/op.h"
#include "kernels/simd/elementwise.h"

namespace thaw::impl {

inline constexpr DTypeSet kInexact = kFloats | kComplexes;

// What one element takes: a few instructions, or a call into the maths library.
enum class Cost : uint8_t { kLight, kHeavy };

// A function compiled for one dtype.
template <typename Loop>
struct TypedLoop {
  Loop run = nullptr;
  DType result = DType::kInvalid;
  double cycles = 0;  // For each element.
};

// `y` has as many elements as `x`, and may be `x`.
void ApplyLoop(const TypedLoop<UnaryLoop>& loop, const Tensor& x, Tensor& y, ThreadPool& pool);
// `z` has the shape that `x` and `y` broadcast to, and may be either.
void ApplyLoop(const TypedLoop<BinaryLoop>& loop, const Tensor& x, const Tensor& y, Tensor& z,
               ThreadPool& pool);

struct UnaryOptions {
  using Loop = UnaryLoop;
  TunedUnary tuned = TunedUnary::kNone;  // Takes the lambda's place for float32.
  Cost cost = Cost::kLight;
  Status (*check)(const Tensor& x) = nullptr;
  DType default_type = DType::kInvalid;
};

struct BinaryOptions {
  using Loop = BinaryLoop;
  TunedBinary tuned = TunedBinary::kNone;  // Takes the lambda's place for float32.
  Cost cost = Cost::kLight;
  Status (*check)(const Tensor& x, const Tensor& y) = nullptr;
  DType default_type = DType::kInvalid;
};

// A check for ops that do not broadcast.
Status RequireSameShape(const Tensor& x, const Tensor& y);

namespace elementwise_detail {

template <typename T, typename Function>
struct Loops {
  static void Unary(const void* input, void* output, int64_t count) {
    const auto* x = static_cast<const T*>(input);
    auto* y = static_cast<std::invoke_result_t<Function, T>*>(output);
    for (int64_t i = 0; i < count; ++i) y[i] = Function()(x[i]);
  }

  static void Binary(const void* left, const void* right, void* output, int64_t count,
                     Repeated repeated) {
    const auto* x = static_cast<const T*>(left);
    const auto* y = static_cast<const T*>(right);
    auto* z = static_cast<std::invoke_result_t<Function, T, T>*>(output);
    // The compiler can vectorise these two cases, which repays the code for narrow elements.
    if constexpr (sizeof(T) <= sizeof(float)) {
      if (repeated == Repeated::kNeither) {
        for (int64_t i = 0; i < count; ++i) z[i] = Function()(x[i], y[i]);
        return;
      }
      if (const T single = *y; repeated == Repeated::kY) {
        for (int64_t i = 0; i < count; ++i) z[i] = Function()(x[i], single);
        return;
      }
    }
    const int64_t x_step = repeated == Repeated::kX ? 0 : 1;
    const int64_t y_step = repeated == Repeated::kY ? 0 : 1;
    for (int64_t i = 0; i < count; ++i) z[i] = Function()(x[i * x_step], y[i * y_step]);
  }
};

template <typename Loop, DTypeSet kTypes, typename Function>
TypedLoop<Loop> FindLoop(DType dtype) {
  TypedLoop<Loop> found;
  Dispatch<kTypes>(dtype, [&]<typename T>() {
    if constexpr (std::is_same_v<Loop, UnaryLoop>) {
      found = {&Loops<T, Function>::Unary, kDTypeOf<std::invoke_result_t<Function, T>>};
    } else {
      found = {&Loops<T, Function>::Binary, kDTypeOf<std::invoke_result_t<Function, T, T>>};
    }
  }).IgnoreError();
  return found;
}

// What WidenNarrow makes of a set.
constexpr DTypeSet Widened(DTypeSet types) {
  DTypeSet wide = types & (kComputeTypes | DType::kBool | DType::kString);
  if (!(types & kHalves).empty()) wide = wide | DType::kFloat;
  if (!(types & (kIntegers | kQuantized)).empty()) wide = wide | kIndices;
  return wide;
}

}  // namespace elementwise_detail

// A function of one or two elements, for a set of dtypes.
template <typename Options>
struct ElementFunction {
  using Loop = typename Options::Loop;

  // `dtype` is one of `compiled`.
  TypedLoop<Loop> For(DType dtype) const;

  TypedLoop<Loop> (*find)(DType);
  DTypeSet allowed;
  DTypeSet compiled;  // Either `allowed`, or what WidenNarrow makes of it.
  Options options;
};
using UnaryFunction = ElementFunction<UnaryOptions>;
using BinaryFunction = ElementFunction<BinaryOptions>;

// Give `kCompiled` as `kAllowed` for a function whose result depends on the width of its type.
template <DTypeSet kAllowed, DTypeSet kCompiled = elementwise_detail::Widened(kAllowed),
          typename Function>
constexpr UnaryFunction MakeUnary(Function /*function*/, const UnaryOptions& options = {}) {
  return {elementwise_detail::FindLoop<UnaryLoop, kCompiled, Function>, kAllowed, kCompiled,
          options};
}

template <DTypeSet kAllowed, DTypeSet kCompiled = elementwise_detail::Widened(kAllowed),
          typename Function>
constexpr BinaryFunction MakeBinary(Function /*function*/, const BinaryOptions& options = {}) {
  return {elementwise_detail::FindLoop<BinaryLoop, kCompiled, Function>, kAllowed, kCompiled,
          options};
}

// The kernel of a binary op. An op that does more than broadcast overrides Run.
class BinaryKernel : public Kernel {
 public:
  explicit BinaryKernel(const BinaryFunction& function) : function_(function) {}

  Status Prepare(PrepareContext& context) override;
  Status Run(KernelContext& context) const override;

 protected:
  const TypedLoop<BinaryLoop>& loop() const { return loop_; }

 private:
  BinaryFunction function_;
  TypedLoop<BinaryLoop> loop_;
};

// Each declares the attribute T where the signature has one, a shape function and a kernel.
// The last two can be replaced through the builder.
OpBuilder ElementwiseOp(Registry& registry, std::string_view signature,
                        const UnaryFunction& function);
OpBuilder ElementwiseOp(Registry& registry, std::string_view signature,
                        const BinaryFunction& function);

template <DTypeSet kAllowed, typename Function>
OpBuilder UnaryOp(Registry& registry, std::string_view signature, Function function,
                  const UnaryOptions& options = {}) {
  return ElementwiseOp(registry, signature, MakeUnary<kAllowed>(function, options));
}

template <DTypeSet kAllowed, typename Function>
OpBuilder BinaryOp(Registry& registry, std::string_view signature, Function function,
                   const BinaryOptions& options = {}) {
  return ElementwiseOp(registry, signature, MakeBinary<kAllowed>(function, options));
}

}  // namespace thaw::impl

#endif  // THAW_KERNELS_MATH_ELEMENTWISE_H_
