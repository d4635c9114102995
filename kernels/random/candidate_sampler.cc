// Drawing the wrong classes that a sampled softmax compares the true ones with.
#include <cfloat>
#include <cmath>
#include <map>
#include <set>

#include "core/op.h"
#include "kernels/random/ops.h"
#include "kernels/random/seeding.h"

namespace thaw::impl {
namespace {

struct UniformClasses {
  static int64_t Draw(RandomWords& words, uint64_t range) {
    // Drawing again below this leaves a whole number of ranges, so no class is favoured.
    const uint64_t least = std::has_single_bit(range) ? 0 : UINT64_MAX % range + 1;
    uint64_t bits = words.Next64();
    while (bits < least) bits = words.Next64();
    return bits % range;
  }
  static float Chance(int64_t /*index*/, int64_t range) { return 1.0 / range; }
};

// Zipf's law, for a vocabulary in order of frequency.
struct LogUniformClasses {
  static int64_t Draw(RandomWords& words, uint64_t range) {
    return (static_cast<uint64_t>(std::exp(words.NextUnitDouble() * std::log1p(range))) - 1) %
           range;
  }
  static float Chance(int64_t index, int64_t range) {
    return std::log((index + 2.0) / (index + 1.0)) / std::log1p(range);
  }
};

Status CheckTrueClasses(const KernelContext& context) {
  const Tensor& classes = context.input(0);
  const int64_t count = context.attrs().Int("num_true");
  THAW_REQUIRE(classes.rank() == 2 && classes.dim(1) == count, "true_classes must be a matrix of ",
               Count(count, "column"), ", but has shape ", classes.shape());
  return OkStatus();
}

template <typename Classes>
class CandidateSampler final : public RandomKernel {
 public:
  CandidateSampler() : RandomKernel(Seeding::kNode) {}

  Status Run(KernelContext& context) const override {
    constexpr uint64_t kBlocksPerCandidate = 512;
    const int64_t count = context.attrs().Int("num_sampled");
    const int64_t range = context.attrs().Int("range_max");
    const bool is_unique = context.attrs().Bool("unique");
    THAW_RETURN_IF_ERROR(CheckTrueClasses(context));
    THAW_REQUIRE(!is_unique || count <= range, "cannot draw ", count, " different classes of ",
                 range);
    for (int64_t index : context.input(0).values<int64_t>()) {
      THAW_REQUIRE(index >= 0 && index < range, "class ", index, " is not in [0, ", range, ")");
    }
    THAW_ASSIGN_OR_RETURN(const Philox stream, TakeStream(context, count * kBlocksPerCandidate));
    RandomWords words(stream);
    Tensor& candidates = context.Allocate(0, {count});
    std::set<int64_t> seen;
    int64_t draws = 0;
    for (int64_t& candidate : candidates.values<int64_t>()) {
      do {
        candidate = Classes::Draw(words, range);
        ++draws;
      } while (is_unique && !seen.insert(candidate).second);
    }
    const auto expect = [&](int output, const Tensor& classes) {
      auto* counts = context.Allocate(output, classes.shape()).data<float>();
      for (int64_t index : classes.values<int64_t>()) {
        const float chance = Classes::Chance(index, range);
        *counts++ = draws == count ? chance * count : -std::expm1(draws * std::log1p(-chance));
      }
    };
    expect(1, context.input(0));
    expect(2, candidates);
    return OkStatus();
  }
};

Status CandidateShapes(ShapeContext& context) {
  const int64_t count = context.attrs().Int("num_sampled");
  context.Set(0, {count});
  context.Set(1, context.input(0));
  context.Set(2, {count});
  return OkStatus();
}

// Lists each true class that was also drawn, with a weight that takes it out of a softmax.
Status AccidentalHits(KernelContext& context) {
  THAW_RETURN_IF_ERROR(CheckTrueClasses(context));
  const Tensor& classes = context.input(0);
  const Tensor& candidates = context.input(1);
  THAW_REQUIRE(candidates.rank() == 1, "sampled_candidates must be a vector, but has shape ",
               candidates.shape());
  std::map<int64_t, int64_t> place_of;
  for (int64_t i = 0; i < candidates.size(); ++i) place_of[candidates.data<int64_t>()[i]] = i;
  std::vector<int32_t> rows;
  std::vector<int64_t> places;
  for (int64_t i = 0; i < classes.size(); ++i) {
    const auto found = place_of.find(classes.data<int64_t>()[i]);
    if (found == place_of.end()) continue;
    rows.push_back(i / classes.dim(1));
    places.push_back(found->second);
  }
  context.SetOutput(0, Tensor::Vector(rows));
  context.SetOutput(1, Tensor::Vector(places));
  context.SetOutput(2, Tensor::Vector(std::vector<float>(rows.size(), -FLT_MAX)));
  return OkStatus();
}

Status AccidentalHitShapes(ShapeContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) context.Set(i, {kUnknown});
  return OkStatus();
}

template <typename Classes>
void RegisterCandidateSampler(Registry& registry, std::string_view name) {
  registry
      .Op(Cat(name,
              "(true_classes: int64) -> (sampled_candidates: int64, true_expected_count: float,"
              " sampled_expected_count: float)"))
      .Attrs("num_true: int >= 1; num_sampled: int >= 1; unique: bool; range_max: int >= 1")
      .Attrs(kNodeSeedAttrs)
      .Traits(kStateful)
      .Shape(CandidateShapes)
      .Gradient(NoGradient)
      .template Kernel<CandidateSampler<Classes>>();
}

}  // namespace

void RegisterCandidateSamplerOps(Registry& registry) {
  RegisterCandidateSampler<UniformClasses>(registry, "UniformCandidateSampler");
  RegisterCandidateSampler<LogUniformClasses>(registry, "LogUniformCandidateSampler");
  registry
      .Op("ComputeAccidentalHits(true_classes: int64, sampled_candidates: int64)"
          " -> (indices: int32, ids: int64, weights: float)")
      .Attrs("num_true: int")
      .Attrs(kNodeSeedAttrs)
      .Shape(AccidentalHitShapes)
      .Gradient(NoGradient)
      .Kernel(AccidentalHits);
}

}  // namespace thaw::impl
