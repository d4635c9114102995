#include "graph/passes/pair_convolutions.h"

#include <string_view>
#include <utility>
#include <vector>

#include "graph/passes/product_node.h"

namespace thaw::impl {
namespace {

constexpr std::string_view kPairOp = "_Conv2DThenDepthwise";

// The filter of a convolution with constant weights, whose tail is a bias and a clamp. Or null.
const Tensor* FilterOfPlainStage(const Node& node, int channel_axis) {
  if (node.inputs.size() != 3 || !node.attrs().Bool("broadcasts") ||
      node.attrs().String("data_format") != "NHWC" || !node.attrs().String("curve").empty() ||
      node.attrs().Floats("clamp").size() != 2) {
    return nullptr;
  }
  const Tensor* filter = node.inputs[1].constant();
  const Tensor* bias = node.inputs[2].constant();
  const bool is_plain = filter != nullptr && filter->rank() == 4 && filter->size() > 0 &&
                        bias != nullptr && bias->shape() == Shape{filter->dim(channel_axis)};
  return is_plain ? filter : nullptr;
}

bool CanPair(const Node& first, const Node& second) {
  // With more, a filter is better off with Winograd's method, over the whole image.
  constexpr int64_t kMostChannelsOfWideFilter = 15;
  const Tensor* filter = FilterOfPlainStage(first, 3);
  const Tensor* depthwise = FilterOfPlainStage(second, 2);
  // A filter for one channel may turn out to be depthwise itself.
  return filter != nullptr && depthwise != nullptr && filter->dim(2) > 1 &&
         (filter->shape().Product(0, 2) == 1 || filter->dim(2) <= kMostChannelsOfWideFilter) &&
         depthwise->dim(2) == filter->dim(3) && depthwise->dim(3) == 1;
}

}  // namespace

Status PairConvolutions(Graph& graph) {
  if (graph.registry().FindOp(kPairOp) == nullptr) return OkStatus();
  const Consumers consumers(graph);
  bool changed = false;
  for (Node* first : std::vector(graph.nodes())) {
    Node* second = first->Is("_Conv2DWithTail") ? consumers.Sole(*first) : nullptr;
    if (second == nullptr || !second->Is("_DepthwiseWithTail") || !CanPair(*first, *second))
      continue;
    Attrs attrs = {{"T", Attr::Of(DType::kFloat)}};
    for (const char* name : {"strides", "padding", "explicit_paddings", "dilations", "clamp"}) {
      attrs.Set(name, first->attrs().Get(name));
      attrs.Set(Cat("depthwise_", name), second->attrs().Get(name));
    }
    std::vector<Value> inputs = first->inputs;
    inputs.insert(inputs.end(), second->inputs.begin() + 1, second->inputs.end());
    graph.Rewrite(*first, kPairOp, std::move(attrs), std::move(inputs));
    NoteAbsorbed(*first, *second);
    graph.Bypass(*second, {first->output()});
    changed = true;
  }
  return changed ? graph.Tidy() : OkStatus();
}

}  // namespace thaw::impl
