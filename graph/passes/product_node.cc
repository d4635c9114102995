#include "graph/passes/product_node.h"

#include "core/convert.h"

namespace thaw::impl {
namespace {

bool HasChannelsFirst(const Node& node) {
  return node.attrs().Has("data_format") && node.attrs().String("data_format").starts_with("NC");
}

}  // namespace

std::optional<ProductNode> ProductNode::Match(Node& node) {
  if (node.inputs.size() != 2 || node.num_outputs() != 1 ||
      node.call.output_types[0] != DType::kFloat) {
    return std::nullopt;
  }
  const Tensor* weights = node.inputs[1].constant();
  const bool is_depthwise = node.Is("DepthwiseConv2dNative");
  if (is_depthwise || node.Is("Conv2D")) {
    ProductNode product = {.node = &node,
                           .fused_op = is_depthwise ? "_DepthwiseWithTail" : "_Conv2DWithTail",
                           .is_convolution = true,
                           .channels_first = HasChannelsFirst(node),
                           .least_rank = 4};
    if (weights != nullptr && weights->rank() == 4) {
      product.channels = weights->shape().Product(is_depthwise ? 2 : 3, 4);
    }
    return product;
  }
  const bool is_batched = node.Is("BatchMatMulV2");
  if (!is_batched && !node.Is("MatMul")) return std::nullopt;
  ProductNode product = {.node = &node,
                         .fused_op = is_batched ? "_BatchMatMulWithTail" : "_MatMulWithTail"};
  if (weights != nullptr && weights->rank() == 2) {
    const bool transposed = node.attrs().Bool(is_batched ? "adj_y" : "transpose_b");
    product.channels = weights->dim(transposed ? 0 : 1);
    product.weights_in_a_row = transposed ? weights->dim(1) : 1;
  }
  return product;
}

bool ProductNode::IsPerChannel(const Tensor& constant) const {
  if (constant.rank() > least_rank) return false;
  const int axis = constant.rank() - (channels_first ? 3 : 1);
  return constant.size() == 1 ||
         (constant.size() == channels && axis >= 0 && constant.dim(axis) == channels);
}

bool ProductNode::SuitsChannels(const Node& reader, const Tensor* vector) const {
  return HasChannelsFirst(reader) == channels_first && vector != nullptr && vector->rank() == 1 &&
         vector->size() == channels;
}

const Tensor* WeightsOfDenseLayer(const Node& node) {
  if ((!node.Is("MatMul") && !node.Is("_MatMulWithTail")) || node.inputs.size() > 3 ||
      node.call.output_types[0] != DType::kFloat || node.attrs().Bool("transpose_a") ||
      node.attrs().Bool("transpose_b")) {
    return nullptr;
  }
  const Tensor* weights = node.inputs[1].constant();
  if (weights == nullptr || weights->rank() != 2) return nullptr;
  if (node.inputs.size() == 2) return weights;
  const Tensor* bias = node.inputs[2].constant();
  const bool is_bias =
      node.attrs().Bool("broadcasts") && bias != nullptr && bias->shape() == Shape{weights->dim(1)};
  return is_bias ? weights : nullptr;
}

bool JoinsTwoMatrices(const Node& node) {
  if (!node.Is("ConcatV2") || node.inputs.size() != 3) return false;
  const Tensor* axis = node.inputs[2].constant();
  return axis != nullptr && axis->rank() == 0 && (IntAt(*axis) == 1 || IntAt(*axis) == -1);
}

void NoteAbsorbed(Node& into, const Node& node) {
  into.absorbed.push_back(node.name());
  into.absorbed.insert(into.absorbed.end(), node.absorbed.begin(), node.absorbed.end());
}

}  // namespace thaw::impl
