#include "runtime/twin_trials.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>
#include <utility>

#include "core/convert.h"
#include "runtime/session.h"

namespace thaw::impl {
namespace {

// All the open sizes are this one, so it does not matter which is the batch and which the time.
constexpr int64_t kOpenSize = 3;

// Small enough for no gate to saturate and no rounding error to grow from step to step.
Tensor TrialFloats(DType dtype, const Shape& shape, std::minstd_rand& random) {
  Tensor values(DType::kFloat, shape);
  const float bound = shape.rank() == 2 ? 1 / std::sqrt(std::max<float>(shape[0], 1)) : 1;
  std::uniform_real_distribution<float> uniform(-bound, bound);
  for (float& value : values.values<float>()) value = uniform(random);
  return Convert(values, dtype);
}

// Bools are a mask and integers are lengths. If `is_ragged`, the last sequence is a step short.
StatusOr<std::vector<Tensor>> TrialArguments(const TwinPair& pair, bool is_ragged) {
  THAW_ASSIGN_OR_RETURN(const auto types, ArgTypes(pair.standard.signature.inputs, {}));
  THAW_REQUIRE(types.size() == pair.argument_shapes.size(), "some arguments have no shape");
  std::minstd_rand random;  // NOLINT(*-msc32-c,*-msc51-cpp): the verdict must be repeatable.
  std::vector<Tensor> arguments;
  int64_t steps = kOpenSize;
  for (size_t i = 0; i < types.size(); ++i) {
    const PartialShape& declared = pair.argument_shapes[i];
    THAW_REQUIRE(declared.has_rank(), "an argument has no rank");
    Shape shape;
    for (int axis = 0; axis < declared.rank(); ++axis) {
      shape.push_back(declared.dim(axis) == kUnknown ? kOpenSize : declared.dim(axis));
    }
    if (shape.rank() == 3) steps = std::min(shape[0], shape[1]);
    if (kFloats.contains(types[i])) {
      arguments.push_back(TrialFloats(types[i], shape, random));
      continue;
    }
    Tensor counts(DType::kInt64, shape);
    std::ranges::fill(counts.values<int64_t>(), types[i] == DType::kBool ? 1 : steps);
    if (is_ragged && counts.size() > 1) --counts.values<int64_t>().back();
    arguments.push_back(Convert(counts, types[i]));
  }
  return arguments;
}

Likeness LikenessOf(const Tensor& standard, const Tensor& twin) {
  if (standard.shape() != twin.shape()) return Likeness::kNone;
  const double tolerance = kHalves.contains(standard.dtype()) ? 0x1p-5 : 1e-4;
  for (int64_t i = 0; i < standard.size(); ++i) {
    const bool is_near = std::abs(RealAt(standard, i) - RealAt(twin, i)) <= tolerance;
    if (!is_near) return Likeness::kSameShape;
  }
  return Likeness::kSameValue;
}

// It fetches the standard function's results, and then the twin's.
Request AddTrialCalls(const TwinPair& pair, GraphDef& graph) {
  Request request;
  for (const ArgSchema& arg : pair.standard.signature.inputs) {
    request.feeds.push_back(Cat("argument_", request.feeds.size()));
    graph.nodes.push_back({.name = request.feeds.back(),
                           .op = "Placeholder",
                           .attrs = {{"dtype", Attr::Of(arg.dtype)}}});
  }
  for (const FunctionDef* function : {&pair.standard, &pair.twin}) {
    const std::string name = function == &pair.twin ? "twin" : "standard";
    graph.nodes.push_back({.name = name, .op = function->signature.name, .inputs = request.feeds});
    for (int i = 0; i < pair.results; ++i) request.fetches.push_back(Cat(name, ":", i));
  }
  return request;
}

StatusOr<std::vector<Likeness>> RunTrial(const GraphDef& library, const Registry& registry,
                                         const TwinPair& pair, int threads) {
  auto model = std::make_shared<Model>();
  model->graph = {.functions = library.functions, .producer = library.producer};
  const Request request = AddTrialCalls(pair, model->graph);
  const std::shared_ptr<const Registry> borrowed(&registry, [](const Registry*) {});
  Session session(std::make_shared<SharedModel>(std::move(model)), borrowed, {.threads = threads});

  const bool can_be_ragged = !std::ranges::all_of(
      pair.standard.signature.inputs, [](const auto& arg) { return kFloats.contains(arg.dtype); });
  std::vector<Likeness> verdict(pair.results, Likeness::kSameValue);
  for (int round = 0; round < (can_be_ragged ? 2 : 1); ++round) {
    THAW_ASSIGN_OR_RETURN(const auto arguments, TrialArguments(pair, /*is_ragged=*/round == 1));
    THAW_ASSIGN_OR_RETURN(const auto results, session.Run(request, arguments));
    for (int i = 0; i < pair.results; ++i) {
      // Keras ends its results with a scalar that tells which of the two has run.
      if (i > 0 && i == pair.results - 1 && results[i].rank() == 0) continue;
      verdict[i] = std::min(verdict[i], LikenessOf(results[i], results[pair.results + i]));
    }
  }
  return verdict;
}

}  // namespace

std::vector<Likeness> TwinTrials::Compare(const GraphDef& library, const TwinPair& pair,
                                          int threads) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] =
      verdicts_.try_emplace(pair.standard.signature.name, pair.results, Likeness::kNone);
  if (is_new) {
    auto verdict = Catching([&] { return RunTrial(library, registry_, pair, threads); });
    if (verdict.ok()) entry->second = *std::move(verdict);
  }
  return entry->second;
}

}  // namespace thaw::impl
