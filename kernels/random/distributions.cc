// Tensors of independent uniform or normal numbers.
#include "kernels/random/distributions.h"

#include <algorithm>
#include <type_traits>

#include "core/op.h"
#include "kernels/random/groups.h"
#include "kernels/random/ops.h"

namespace thaw::impl {
namespace {

// Sets the elements of `output` from `make(index)` for each group in turn.
template <typename T, typename Make>
void FillGroups(ThreadPool& pool, Tensor& output, double group_cost, const Make& make) {
  constexpr int64_t kSize = Group<T>().size();
  const int64_t whole = output.size() / kSize;
  T* data = output.data<T>();
  const auto write = [&](int64_t index, int64_t count) {
    const auto group = make(index);
    for (int64_t k = 0; k < count; ++k) data[index * kSize + k] = T(group[k]);
  };
  pool.ParallelFor(whole, group_cost, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) write(i, kSize);
  });
  if (const int64_t rest = output.size() % kSize; rest > 0) write(whole, rest);
}

template <typename T>
using DrawnAs = std::conditional_t<std::is_same_v<T, double>, double, float>;

constexpr double kBlockCycles = 25;
constexpr double kNormalBlockCycles = 120;

Status UniformReals(KernelContext& context, const Philox& stream, Tensor& output) {
  return Dispatch<kFloats>(output.dtype(), [&]<typename T>() {
    FillGroups<T>(context.pool(), output, kBlockCycles, [stream](int64_t i) {
      return UniformGroup<DrawnAs<T>>(stream.BlockAt(i), kDTypeOf<T>);
    });
  });
}

template <bool kTruncated>
Status NormalReals(KernelContext& context, const Philox& stream, Tensor& output) {
  return Dispatch<kFloats>(output.dtype(), [&]<typename T>() {
    FillGroups<T>(context.pool(), output, kNormalBlockCycles, [&](int64_t i) {
      return kTruncated ? TruncatedNormalGroup<DrawnAs<T>>(stream, i)
                        : NormalGroup<DrawnAs<T>>(stream.BlockAt(i));
    });
  });
}

// Without bounds, every value of the dtype may come.
template <bool kBounded>
Status UniformIntegers(KernelContext& context, const Philox& stream, Tensor& output) {
  THAW_ASSIGN_OR_RETURN(const IntegerRange range,
                        kBounded ? ReadIntegerRange(context, output) : IntegerRange());
  const auto fill = [&]<typename Bits>(Bits /*zero*/) {
    FillGroups<Bits>(context.pool(), output, 2 * kBlockCycles,
                     [&](int64_t i) { return IntegerGroup<Bits>(stream.BlockAt(i), range); });
  };
  SizeOf(output.dtype()) == sizeof(uint32_t) ? fill(uint32_t{0}) : fill(uint64_t{0});
  return OkStatus();
}

void RegisterStatefulDistribution(Registry& registry, std::string_view signature,
                                  std::string_view attrs, Distribution distribution) {
  registry.Op(signature)
      .Attrs(kNodeSeedAttrs)
      .Attrs(Cat(attrs, "; T: indices"))
      .Traits(kStateful)
      .Shape(ShapeSpelledByInput<0>)
      .Gradient(NoGradient)
      .Kernel<RandomTensor>(Seeding::kNode, distribution);
}

// `bounds` are further inputs, and `seed_types` the choices for Tseed.
void RegisterStatelessDistribution(Registry& registry, std::string_view name,
                                   std::string_view dtypes, Distribution distribution,
                                   std::string_view bounds = "",
                                   std::string_view seed_types = "indices") {
  registry.Op(Cat(name, "(shape: T, seed: Tseed", bounds, ") -> (output: dtype)"))
      .Attrs(Cat("dtype: ", dtypes, "; T: indices = int32; Tseed: ", seed_types, " = int64"))
      .Shape(ShapeSpelledByInput<0>)
      .Gradient(NoGradient)
      .Kernel<RandomTensor>(Seeding::kSeedInput, distribution);
  registry
      .Op(Cat(name, "V2(shape: Tshape, key: uint64, counter: uint64, alg: int32", bounds,
              ") -> (output: dtype)"))
      .Attrs(Cat("dtype: ", dtypes, "; Tshape: indices = int32"))
      .Shape(ShapeSpelledByInput<0>)
      .Gradient(NoGradient)
      .Kernel<RandomTensor>(Seeding::kKeyAndCounter, distribution);
}

}  // namespace

Status RandomTensor::Run(KernelContext& context) const {
  const Tensor& sizes = context.input(0);
  THAW_ASSIGN_OR_RETURN(Shape shape,
                        ShapeFromTensor(sizes.rank() == 0 ? sizes.Reshaped({1}) : sizes, "shape"));
  Tensor& output = context.Allocate(0, std::move(shape));
  THAW_ASSIGN_OR_RETURN(const Philox stream, TakeStream(context, output.size() * kBlocksPerOutput));
  return distribution_(context, stream, output);
}

StatusOr<IntegerRange> ReadIntegerRange(const KernelContext& context, const Tensor& output) {
  const Tensor& minval = context.input(context.num_inputs() - 2);
  const Tensor& maxval = context.input(context.num_inputs() - 1);
  THAW_REQUIRE(minval.rank() == 0 && maxval.rank() == 0,
               "minval and maxval must be scalars, but are ", minval, " and ", maxval);
  constexpr DTypeSet kWords = kIndices | DType::kUint32 | DType::kUint64;
  THAW_RETURN_IF_ERROR(Dispatch<kWords>(output.dtype(), [&]<typename T>() -> Status {
    THAW_REQUIRE(output.size() == 0 || minval.scalar<T>() < maxval.scalar<T>(), "minval (",
                 minval.scalar<T>(), ") must be less than maxval (", maxval.scalar<T>(), ")");
    return OkStatus();
  }));
  const uint64_t first = IntAt(minval);
  return IntegerRange{first, IntAt(maxval) - first};
}

void RegisterDistributionOps(Registry& registry) {
  const auto reals = [&](std::string_view name, std::string_view stateless_name,
                         Distribution distribution) {
    RegisterStatefulDistribution(registry, Cat(name, "(shape: T) -> (output: dtype)"),
                                 "dtype: floats", distribution);
    RegisterStatelessDistribution(registry, stateless_name, "floats = float32", distribution);
  };
  reals("RandomUniform", "StatelessRandomUniform", UniformReals);
  reals("RandomStandardNormal", "StatelessRandomNormal", NormalReals<false>);
  reals("TruncatedNormal", "StatelessTruncatedNormal", NormalReals<true>);

  constexpr std::string_view kWords = "{indices, uint32, uint64}";
  RegisterStatefulDistribution(
      registry, "RandomUniformInt(shape: T, minval: Tout, maxval: Tout) -> (output: Tout)",
      "Tout: indices", UniformIntegers<true>);
  RegisterStatelessDistribution(registry, "StatelessRandomUniformInt", kWords,
                                UniformIntegers<true>, ", minval: dtype, maxval: dtype");
  RegisterStatelessDistribution(registry, "StatelessRandomUniformFullInt", Cat(kWords, " = uint64"),
                                UniformIntegers<false>, "", kWords);
}

}  // namespace thaw::impl
