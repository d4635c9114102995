// What the passes on matrix products and convolutions need to know of them.
#ifndef THAW_GRAPH_PASSES_PRODUCT_NODE_H_
#define THAW_GRAPH_PASSES_PRODUCT_NODE_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "graph/graph.h"

namespace thaw::impl {

// A float32 product of input 0 with input 1, its weights.
struct ProductNode {
  static std::optional<ProductNode> Match(Node& node);

  // The shape that broadcasts one value to each channel of the result.
  Shape ChannelShape() const { return channels_first ? Shape{channels, 1, 1} : Shape{channels}; }
  // Whether a constant broadcasts to the result as one value, or as one for each channel.
  bool IsPerChannel(const Tensor& constant) const;
  // Whether `reader` takes the same axis for the channels, and `vector` has one value for each.
  bool SuitsChannels(const Node& reader, const Tensor* vector) const;

  Node* node;
  std::string_view fused_op;
  bool is_convolution = false;
  bool channels_first = false;
  int least_rank = 2;  // Of the result.
  // kUnknown unless the weights are a constant of the right rank.
  int64_t channels = kUnknown;
  int64_t weights_in_a_row = 1;  // That belong to one channel.
};

// The constant weights of a plain product of matrices, whose tail adds a constant bias at most.
// Each row of its result comes from one row of input 0. Null for any other node.
const Tensor* WeightsOfDenseLayer(const Node& node);

// Whether it is `concat([x, h], 1)`, given that those are matrices.
bool JoinsTwoMatrices(const Node& node);

// The input of a binary op that is not `value`, which must be the other.
inline Value OtherInput(const Node& node, Value value) {
  return node.inputs[node.inputs[0] == value ? 1 : 0];
}

inline bool IsAddition(const Node& node) { return node.Is("AddV2") || node.Is("Add"); }
inline bool IsBiasAddition(const Node& node) { return node.Is("BiasAdd") || node.Is("BiasAddV1"); }

// Records that `into` now does the work of `node`.
void NoteAbsorbed(Node& into, const Node& node);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_PRODUCT_NODE_H_
