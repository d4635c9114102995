#include "graph/passes/pair_convolutions.h"

#include <string_view>
#include <utility>
#include <vector>

#include "graph/passes/product_node.h"

namespace thaw::impl {
namespace {

constexpr std::string_view kPairOp = "_Conv2DThenDepthwise";

// The filter of a convolution with constant weights, whose tail has a bias first and no curve.
// Null for any other.
const Tensor* FilterOfPlainStage(const Node& node, int channel_axis) {
  if (node.inputs.size() < 3 || !node.attrs().Bool("broadcasts") ||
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
  return first.inputs.size() == 3 && second.inputs.size() == 3 && filter != nullptr &&
         depthwise != nullptr && filter->dim(2) > 1 &&
         (filter->shape().Product(0, 2) == 1 || filter->dim(2) <= kMostChannelsOfWideFilter) &&
         depthwise->dim(2) == filter->dim(3) && depthwise->dim(3) == 1;
}

// Makes `node` do the work of its `reader` too, whose other inputs come after its own.
void Absorb(Graph& graph, Node& node, Node& reader, Attrs attrs) {
  std::vector<Value> inputs = node.inputs;
  inputs.insert(inputs.end(), reader.inputs.begin() + 1, reader.inputs.end());
  graph.Rewrite(node, kPairOp, std::move(attrs), std::move(inputs));
  NoteAbsorbed(node, reader);
  graph.Bypass(reader, {node.output()});
}

bool TryPairing(Graph& graph, Node& first, Node& second) {
  if (!first.Is("_Conv2DWithTail") || !second.Is("_DepthwiseWithTail") || !CanPair(first, second)) {
    return false;
  }
  Attrs attrs = {{"T", Attr::Of(DType::kFloat)}, {"P", Attr::Int(0)}};
  for (const char* name : {"strides", "padding", "explicit_paddings", "dilations", "clamp"}) {
    attrs.Set(name, first.attrs().Get(name));
    attrs.Set(Cat("depthwise_", name), second.attrs().Get(name));
  }
  Absorb(graph, first, second, std::move(attrs));
  return true;
}

bool TryProjecting(Graph& graph, Node& pair, Node& last) {
  if (!pair.Is(kPairOp) || pair.attrs().Int("P") > 0 || !last.Is("_Conv2DWithTail") ||
      last.inputs[0].node != &pair || last.inputs.size() > 4) {
    return false;
  }
  const Tensor* filter = FilterOfPlainStage(last, 3);
  const Tensor* depthwise = pair.inputs[3].constant();
  const std::vector<int64_t> ones(4, 1);
  if (filter == nullptr || depthwise == nullptr || filter->shape().Product(0, 2) != 1 ||
      depthwise->rank() != 4 || filter->dim(2) != depthwise->dim(2) ||
      last.attrs().Ints("strides") != ones || last.attrs().Ints("dilations") != ones ||
      last.attrs().String("padding") == "EXPLICIT") {
    return false;
  }
  Attrs attrs = pair.attrs();
  attrs.Set("P", Attr::Int(std::ssize(last.inputs) - 1));
  attrs.Set("projection_clamp", last.attrs().Get("clamp"));
  Absorb(graph, pair, last, std::move(attrs));
  return true;
}

// Offers `join` each node with its only reader.
Status JoinEach(Graph& graph, bool (*join)(Graph&, Node&, Node&)) {
  const Consumers consumers(graph);
  bool changed = false;
  for (Node* node : std::vector(graph.nodes())) {
    Node* reader = consumers.Sole(*node);
    changed = (reader != nullptr && join(graph, *node, *reader)) || changed;
  }
  return changed ? graph.Tidy() : OkStatus();
}

}  // namespace

Status PairConvolutions(Graph& graph) {
  if (graph.registry().FindOp(kPairOp) == nullptr) return OkStatus();
  // A 1x1 convolution gains more as the start of a pair than as the end of one.
  THAW_RETURN_IF_ERROR(JoinEach(graph, TryPairing));
  return JoinEach(graph, TryProjecting);
}

}  // namespace thaw::impl
