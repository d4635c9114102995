#include "runtime/monitoring/taint.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace thaw::impl {
namespace {

// No trait says so. An op that is missing here is traced less finely, not wrongly.
constexpr std::string_view kElementwiseOps =
    " Abs Acos Acosh Add AddN AddV2 Angle Asin Asinh Atan Atan2 Atanh Betainc BiasAdd BiasAddV1 "
    "Cast Ceil ClipByValue Complex ComplexAbs Conj Cos Cosh Digamma Div DivNoNan Elu EluGrad Erf "
    "Erfc Erfinv Exp Expm1 Floor FloorDiv FloorMod Igamma Igammac Imag Inv InvGrad LeakyRelu "
    "LeakyReluGrad Lgamma Log Log1p Maximum Minimum Mod Mul MulNoNan Ndtri Neg Polygamma Pow Real "
    "RealDiv Reciprocal ReciprocalGrad Relu Relu6 Relu6Grad ReluGrad Rint Round Rsqrt RsqrtGrad "
    "Select SelectV2 Selu SeluGrad Sigmoid SigmoidGrad Sign Sin Sinh Softplus SoftplusGrad "
    "Softsign "
    "SoftsignGrad Sqrt SqrtGrad Square SquaredDifference Sub Tan Tanh TanhGrad TruncateDiv "
    "TruncateMod Xdivy Xlog1py Xlogy Zeta ";
// These rearrange too, but shape inference has no use for them, so they lack the trait.
constexpr std::string_view kMoreRearrangingOps =
    " BroadcastTo Concat Gather GatherNd MirrorPad Pad PadV2 ReverseSequence ReverseV2 Split Tile "
    "Transpose ";

bool IsAmong(const OpCall& call, std::string_view ops) {
  return ops.find(Cat(" ", call.op->name, " ")) != std::string_view::npos;
}

// Lower is likelier. A given infinity is more often meant than one that a node made.
auto Unlikelihood(const Source& source, Flaw flaw) {
  const bool is_made = source.witness->origin.kind == Origin::Kind::kMade;
  return std::tuple(source.flaw != flaw, source.flaw, source.flaw != Flaw::kNan && !is_made,
                    source.witness->order);
}

bool IsLikelier(const Source& source, const Source* other, Flaw flaw) {
  return other == nullptr || Unlikelihood(source, flaw) < Unlikelihood(*other, flaw);
}

class TaintBuilder {
 public:
  explicit TaintBuilder(size_t size) { taint_.elements.assign(size, Taint::kFinite); }

  void Set(size_t index, const std::shared_ptr<Witness>& witness, Flaw flaw,
           const OpCall* became_nan_at) {
    const auto [entry, is_new] =
        positions_.try_emplace({witness.get(), flaw}, taint_.sources.size());
    if (is_new) taint_.sources.push_back({witness, flaw, became_nan_at});
    taint_.elements[index] = entry->second;
  }

  // The flaws that have not been set get an origin for each kind: the mask that catches a node's
  // -inf may well miss its NaN.
  TaintPtr Finish(const std::vector<Flaw>& flaws, MakeWitness make) && {
    std::map<Flaw, std::vector<int64_t>> unexplained;
    for (int64_t i = 0; i < std::ssize(flaws); ++i) {
      if (flaws[i] != Flaw::kNone && taint_.elements[i] == Taint::kFinite)
        unexplained[flaws[i]].push_back(i);
    }
    for (const auto& [flaw, indices] : unexplained) {
      const std::shared_ptr<Witness> witness = make(indices.front(), std::ssize(indices));
      for (const int64_t index : indices) Set(index, witness, flaw, nullptr);
    }
    return std::make_shared<const Taint>(std::move(taint_));
  }

 private:
  Taint taint_;
  std::map<std::pair<const Witness*, Flaw>, int32_t> positions_;
};

const Source* SourceAtElement(const FlawedResult& result, std::span<const TaintedValue> inputs,
                              int64_t index) {
  if (result.call.op->name.starts_with("Select")) {
    const Tensor& condition = inputs[0].value;
    const bool is_true =
        condition.data<bool>()[BroadcastIndex(condition.shape(), result.shape, index)];
    inputs = inputs.subspan(is_true ? 1 : 2, 1);
  }
  const Source* best = nullptr;
  for (const auto& [value, taint] : inputs) {
    if (taint == nullptr) continue;
    const int32_t position = taint->elements[BroadcastIndex(value.shape(), result.shape, index)];
    if (position == Taint::kFinite) continue;
    if (IsLikelier(taint->sources[position], best, result.flaws[index]))
      best = &taint->sources[position];
  }
  return best;
}

// Runs the op on each element's position in the sources of all inputs, laid end to end.
// Gives no value for an op that computes.
Tensor RearrangePositions(const FlawedResult& result, std::span<const TaintedValue> inputs,
                          const Evaluator& evaluator) {
  const OpCall& call = result.call;
  if (!call.op->Is(kRearranges) && !IsAmong(call, kMoreRearrangingOps)) return {};
  const std::string& type_attr = call.output_arg(result.port).type_attr;
  std::vector<Tensor> operands;
  int32_t first = 0;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const auto& [value, taint] = inputs[i];
    if (call.input_arg(i).type_attr != type_attr) {
      operands.push_back(value);
      continue;
    }
    const auto positions =
        operands.emplace_back(Tensor::Zeros(DType::kInt32, value.shape())).values<int32_t>();
    if (taint == nullptr) continue;
    std::ranges::transform(taint->elements, positions.begin(),
                           [&](int32_t position) { return first + std::max(position, 0); });
    first += static_cast<int32_t>(taint->sources.size());
  }
  Attrs attrs = call.attrs;
  attrs.Set(type_attr, Attr::Of(DType::kInt32));
  const StatusOr<OpCall> on_positions = BindCall(*call.op, call.name, std::move(attrs));
  if (!on_positions.ok()) return {};
  const auto outputs = evaluator.Evaluate(*on_positions, std::move(operands));
  return outputs.ok() ? (*outputs)[result.port] : Tensor();
}

}  // namespace

const Source* LikeliestSource(std::span<const Source> sources, Flaw flaw) {
  const Source* best = nullptr;
  for (const Source& source : sources) {
    if (IsLikelier(source, best, flaw)) best = &source;
  }
  return best;
}

bool WorksByElement(const OpCall& call, std::span<const TaintedValue> inputs, const Shape& shape) {
  const bool is_update = call.op->Is(kWritesState);
  if (!is_update && !IsAmong(call, kElementwiseOps)) return false;
  if (call.attrs.Has("data_format") && call.attrs.String("data_format") != "NHWC") return false;
  return std::ranges::all_of(inputs, [&](const TaintedValue& input) {
    const Tensor& value = input.value;
    if (!value.has_value()) return input.taint == nullptr;
    // A sparse update has indices, and the first Select takes a vector as one choice for each row.
    if (is_update && !kInexact.contains(value.dtype())) return false;
    return (!is_update && call.op->name != "Select") || value.rank() == 0 || value.shape() == shape;
  });
}

TaintPtr TraceFlaws(const FlawedResult& result, std::span<const TaintedValue> inputs,
                    const Evaluator& evaluator, MakeWitness make) {
  std::vector<Source> sources;
  for (const auto& [value, taint] : inputs) {
    if (taint != nullptr)
      sources.insert(sources.end(), taint->sources.begin(), taint->sources.end());
  }
  const bool is_by_element = WorksByElement(result.call, inputs, result.shape);
  const Tensor positions = !is_by_element && sources.size() > 1
                               ? RearrangePositions(result, inputs, evaluator)
                               : Tensor();
  const Source* const likeliest[] = {LikeliestSource(sources, Flaw::kNan),
                                     LikeliestSource(sources, Flaw::kPositiveInfinity),
                                     LikeliestSource(sources, Flaw::kNegativeInfinity)};

  TaintBuilder builder(result.flaws.size());
  for (int64_t i = 0; i < std::ssize(result.flaws); ++i) {
    const Flaw flaw = result.flaws[i];
    if (flaw == Flaw::kNone) continue;
    const Source* source = is_by_element           ? SourceAtElement(result, inputs, i)
                           : positions.has_value() ? &sources[positions.data<int32_t>()[i]]
                                                   : likeliest[static_cast<int>(flaw)];
    if (source == nullptr) continue;
    const bool turns_nan = flaw == Flaw::kNan && source->flaw != Flaw::kNan;
    builder.Set(i, source->witness, flaw, turns_nan ? &result.call : source->became_nan_at);
  }
  return std::move(builder).Finish(result.flaws, make);
}

TaintPtr NewTaint(const std::vector<Flaw>& flaws, MakeWitness make) {
  return TaintBuilder(flaws.size()).Finish(flaws, make);
}

}  // namespace thaw::impl
