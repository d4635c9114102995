// Tensors of independent uniform or normal numbers. Which bits make which number is
// TensorFlow's choice throughout, so that a seed gives the same tensor.
#include <cmath>
#include <numbers>

#include "core/op.h"
#include "kernels/random/ops.h"
#include "kernels/random/seeding.h"

namespace thaw::impl {
namespace {

// The numbers that one block makes: two words for each wide one, and otherwise one.
template <typename T>
using Group = std::array<T, sizeof(T) == 8 ? 2 : 4>;

// Sets the elements of `output` from `make(index)` for each group in turn.
template <typename T, typename Make>
void FillGroups(ThreadPool& pool, Tensor& output, double group_cost, const Make& make) {
  constexpr int64_t kSize = Group<T>().size();
  const int64_t whole = output.size() / kSize;
  T* data = output.data<T>();
  pool.ParallelFor(whole, group_cost, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) std::ranges::copy(make(i), data + i * kSize);
  });
  if (const int64_t rest = output.size() % kSize; rest > 0) {
    std::copy_n(make(whole).begin(), rest, data + whole * kSize);
  }
}

template <typename T>
Group<T> UniformGroup(const PhiloxBlock& block) {
  Group<T> group;
  for (size_t i = 0; i < group.size(); ++i) {
    if constexpr (std::is_same_v<T, double>) {
      group[i] = UnitDouble(block[2 * i], block[2 * i + 1]);
    } else if constexpr (std::is_same_v<T, float>) {
      group[i] = UnitFloat(block[i]);
    } else {
      constexpr uint32_t kSteps = std::is_same_v<T, Half> ? 1 << 10 : 1 << 7;  // Of the mantissa.
      group[i] = T(static_cast<float>(block[i] % kSteps) / kSteps);
    }
  }
  return group;
}

// The Box-Muller transform, of each pair of uniform numbers. Halves are computed as float.
template <typename T>
auto NormalGroup(const PhiloxBlock& block) {
  using Wide = std::conditional_t<std::is_same_v<T, double>, double, float>;
  constexpr auto kLeast = static_cast<Wide>(1e-7);  // Keeps the logarithm finite.
  Group<Wide> group = UniformGroup<Wide>(block);
  for (size_t i = 0; i < group.size(); i += 2) {
    const Wide radius = std::sqrt(-2 * std::log(std::max(group[i], kLeast)));
    const auto angle = static_cast<Wide>(2 * std::numbers::pi * group[i + 1]);
    group[i] = std::sin(angle) * radius;
    group[i + 1] = std::cos(angle) * radius;
  }
  return group;
}

// The first normal numbers of `stream` that are within `limit` of zero.
template <typename T>
Group<T> FirstNormals(const Philox& stream, float limit) {
  Group<T> group;
  size_t filled = 0;
  for (uint64_t block = 0;; ++block) {
    for (const auto value : NormalGroup<T>(stream.BlockAt(block))) {
      if (std::abs(value) < limit) group[filled++] = T(value);
      if (filled == group.size()) return group;
    }
  }
}

using Distribution = Status (*)(KernelContext& context, const Philox& stream, Tensor& output);

constexpr double kBlockCycles = 25;
constexpr double kNormalBlockCycles = 120;

Status UniformReals(KernelContext& context, const Philox& stream, Tensor& output) {
  return Dispatch<kFloats>(output.dtype(), [&]<typename T>() {
    FillGroups<T>(context.pool(), output, kBlockCycles,
                  [stream](int64_t i) { return UniformGroup<T>(stream.BlockAt(i)); });
  });
}

// A truncated group may have to draw again, so each starts far from the last.
template <bool kTruncated>
Status NormalReals(KernelContext& context, const Philox& stream, Tensor& output) {
  return Dispatch<kFloats>(output.dtype(), [&]<typename T>() {
    constexpr uint64_t kStride =
        kTruncated ? Group<T>().size() * kBlocksPerOutput / PhiloxBlock().size() : 1;
    FillGroups<T>(context.pool(), output, kNormalBlockCycles, [&](int64_t i) {
      return FirstNormals<T>(stream.Advanced(i * kStride), kTruncated ? 2 : INFINITY);
    });
  });
}

// The bounds are the last two inputs. Without them, every value of the dtype may come.
template <bool kBounded>
Status UniformIntegers(KernelContext& context, const Philox& stream, Tensor& output) {
  constexpr DTypeSet kWords = kIndices | DType::kUint32 | DType::kUint64;
  return Dispatch<kWords>(output.dtype(), [&]<typename T>() -> Status {
    using Bits = std::make_unsigned_t<T>;
    Bits first = 0;
    Bits range = 0;
    if constexpr (kBounded) {
      const Tensor& minval = context.input(context.num_inputs() - 2);
      const Tensor& maxval = context.input(context.num_inputs() - 1);
      THAW_REQUIRE(minval.rank() == 0 && maxval.rank() == 0,
                   "minval and maxval must be scalars, but are ", minval, " and ", maxval);
      THAW_REQUIRE(output.size() == 0 || minval.scalar<T>() < maxval.scalar<T>(), "minval (",
                   minval.scalar<T>(), ") must be less than maxval (", maxval.scalar<T>(), ")");
      first = minval.scalar<Bits>();
      range = maxval.scalar<Bits>() - first;
    }
    FillGroups<Bits>(context.pool(), output, 2 * kBlockCycles, [&](int64_t i) {
      auto group = std::bit_cast<Group<Bits>>(stream.BlockAt(i));  // The low word comes first.
      if constexpr (kBounded) {
        for (Bits& bits : group) bits = first + bits % range;
      }
      return group;
    });
    return OkStatus();
  });
}

class RandomTensor final : public RandomKernel {
 public:
  RandomTensor(Seeding seeding, Distribution distribution)
      : RandomKernel(seeding), distribution_(distribution) {}

  Status Run(KernelContext& context) const override {
    const Tensor& sizes = context.input(0);
    THAW_ASSIGN_OR_RETURN(
        Shape shape, ShapeFromTensor(sizes.rank() == 0 ? sizes.Reshaped({1}) : sizes, "shape"));
    Tensor& output = context.Allocate(0, std::move(shape));
    THAW_ASSIGN_OR_RETURN(const Philox stream,
                          TakeStream(context, output.size() * kBlocksPerOutput));
    return distribution_(context, stream, output);
  }

 private:
  Distribution distribution_;
};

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
