#include "graph/passes/fold_batch_norm.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "core/mapped_tensors.h"
#include "graph/passes/product_node.h"

namespace thaw::impl {
namespace {

// x * scale + shift
struct ChannelMap {
  double scale = 1;
  double shift = 0;
};
using ChannelMaps = std::vector<ChannelMap>;

template <typename MapAt>
ChannelMaps MakeChannelMaps(const ProductNode& product, const MapAt& map_at) {
  ChannelMaps maps(product.channels);
  for (int64_t c = 0; c < product.channels; ++c) maps[c] = map_at(c);
  return maps;
}

std::optional<ChannelMaps> MapsOfArithmetic(const ProductNode& product, const Node& node, Value x) {
  if (node.inputs.size() != 2) return std::nullopt;
  const Tensor* constant = OtherInput(node, x).constant();
  const bool x_is_first = node.inputs[0] == x;
  if (constant == nullptr || constant->dtype() != DType::kFloat) return std::nullopt;
  if (IsBiasAddition(node) ? !x_is_first || !product.SuitsChannels(node, constant)
                           : !product.IsPerChannel(*constant)) {
    return std::nullopt;
  }
  ChannelMap (*map_for)(double) = nullptr;
  if (IsAddition(node) || IsBiasAddition(node)) {
    map_for = [](double value) { return ChannelMap{1, value}; };
  } else if (node.Is("Sub") && x_is_first) {
    map_for = [](double value) { return ChannelMap{1, -value}; };
  } else if (node.Is("Mul")) {
    map_for = [](double value) { return ChannelMap{value, 0}; };
  } else if (node.Is("RealDiv") && x_is_first) {
    map_for = [](double value) { return ChannelMap{1 / value, 0}; };
  } else {
    return std::nullopt;
  }
  return MakeChannelMaps(product, [&](int64_t c) {
    return map_for(constant->data<float>()[constant->size() == 1 ? 0 : c]);
  });
}

// Which inputs of a normalisation hold what.
struct NormalizationInputs {
  int scale;  // Zero for none.
  int offset;
  int mean;
  int variance;
};

std::optional<ChannelMaps> MapsOfNormalization(const ProductNode& product, const Node& node) {
  NormalizationInputs inputs = {1, 2, 3, 4};
  double epsilon = 0;
  if (node.Is("FusedBatchNorm") || node.Is("FusedBatchNormV2") || node.Is("FusedBatchNormV3")) {
    if (node.attrs().Bool("is_training")) return std::nullopt;
    epsilon = node.attrs().Float("epsilon");
  } else if (node.Is("BatchNormWithGlobalNormalization")) {
    inputs = {node.attrs().Bool("scale_after_normalization") ? 4 : 0, 3, 1, 2};
    epsilon = node.attrs().Float("variance_epsilon");
  } else {
    return std::nullopt;
  }
  if (!product.is_convolution) return std::nullopt;
  for (int i = 1; i <= 4; ++i) {
    const Tensor* vector = node.inputs[i].constant();
    if (!product.SuitsChannels(node, vector) || vector->dtype() != DType::kFloat)
      return std::nullopt;
  }
  return MakeChannelMaps(product, [&](int64_t c) {
    const auto at = [&](int input) -> double {
      return node.inputs[input].constant()->data<float>()[c];
    };
    const double scale =
        (inputs.scale == 0 ? 1 : at(inputs.scale)) / std::sqrt(at(inputs.variance) + epsilon);
    return ChannelMap{scale, at(inputs.offset) - at(inputs.mean) * scale};
  });
}

bool OnlyFirstOutputIsRead(Node& node, const Consumers& consumers) {
  return std::ranges::all_of(consumers.Of(node), [&](const Node* reader) {
    return std::ranges::none_of(
        reader->inputs, [&](Value input) { return input.node == &node && input.port != 0; });
  });
}

// Applies `next` after `maps`. Fails where that would put an infinity or a NaN into the weights,
// from where it would spread further than in the original.
bool ComposeMaps(ChannelMaps& maps, ChannelMaps next) {
  for (size_t c = 0; c < maps.size(); ++c) {
    next[c] = {maps[c].scale * next[c].scale, maps[c].shift * next[c].scale + next[c].shift};
    if (!std::isfinite(static_cast<float>(next[c].scale))) return false;
  }
  maps = std::move(next);
  return true;
}

Tensor ScaledWeights(const ProductNode& product, const Tensor& weights, const ChannelMaps& maps,
                     ThreadPool& pool) {
  std::vector<float> scales;
  for (const ChannelMap& map : maps) {
    scales.insert(scales.end(), product.weights_in_a_row, static_cast<float>(map.scale));
  }
  Tensor scaled(DType::kFloat, weights.shape());
  const int64_t period = std::ssize(scales);
  // Most of the time goes into touching fresh memory, which threads can do side by side.
  pool.ParallelFor(weights.size() / std::max<int64_t>(period, 1), period / 4.0,
                   [&](int64_t row, int64_t end) {
                     for (; row < end; ++row) {
                       const float* from = weights.data<float>() + row * period;
                       float* __restrict to = scaled.data<float>() + row * period;
                       for (int64_t i = 0; i < period; ++i) to[i] = from[i] * scales[i];
                     }
                   });
  DropPages(weights);
  return scaled;
}

void FoldIntoProduct(Graph& graph, const Consumers& consumers, const ProductNode& product,
                     ThreadPool& pool) {
  // Each fold copies the weights, which the many steps of an unrolled loop must keep sharing.
  constexpr size_t kMostCopies = 8;
  Node& node = *product.node;
  if (product.channels <= 0 || consumers.Of(*node.inputs[1].node).size() > kMostCopies) return;

  ChannelMaps maps(product.channels);
  std::vector<Node*> chain;
  Node* last = &node;
  while (Node* next = consumers.Sole(*last)) {
    std::optional<ChannelMaps> step = MapsOfArithmetic(product, *next, last->output());
    if (!step) step = MapsOfNormalization(product, *next);
    if (!step || !OnlyFirstOutputIsRead(*next, consumers)) break;
    if (!ComposeMaps(maps, *std::move(step))) break;
    chain.push_back(next);
    last = next;
  }
  if (chain.empty()) return;

  if (std::ranges::any_of(maps, [](const ChannelMap& map) { return map.scale != 1; })) {
    node.inputs[1] =
        graph.AddConstant(Cat(node.name(), "/scaled_weights"),
                          ScaledWeights(product, *node.inputs[1].constant(), maps, pool));
  }
  Tensor shifts(DType::kFloat, product.ChannelShape());
  std::ranges::transform(maps, shifts.data<float>(), &ChannelMap::shift);
  Node& sum = *chain.back();
  chain.pop_back();
  // Each hands on to the one before, so that the controls of them all are kept.
  Value input = node.output();
  for (Node* folded : chain) {
    NoteAbsorbed(node, *folded);
    graph.Bypass(*folded, std::vector(folded->num_outputs(), input));
    input = folded->output();
  }
  graph.Rewrite(sum, "AddV2", {{"T", Attr::Of(DType::kFloat)}},
                {input, graph.AddConstant(Cat(sum.name(), "/shift"), std::move(shifts))});
}

}  // namespace

Status FoldBatchNorm(Graph& graph, ThreadPool& pool) {
  const Consumers consumers(graph);
  for (Node* node : std::vector(graph.nodes())) {
    if (const auto product = ProductNode::Match(*node))
      FoldIntoProduct(graph, consumers, *product, pool);
  }
  return graph.Tidy();
}

}  // namespace thaw::impl
