#include "graph/passes/multiply_ahead.h"

#include <optional>
#include <utility>
#include <vector>

#include "graph/guard.h"
#include "graph/passes/product_node.h"

namespace thaw::impl {
namespace {

// All the items, where `read` looks like `sequence[read.inputs[1]]`. It need not be:
// the kernel compares the two. A list that a loop has made stands for its stacked items.
std::optional<Value> SequenceReadBy(const Node& read) {
  if (read.Is("TensorListGetItem")) {
    const Node& list = *read.inputs[0].node;
    if (list.Is("TensorListFromTensor")) return list.inputs[0];
    if (list.Is("_Exit")) return read.inputs[0];
  }
  if (read.Is("TensorArrayReadV3") && read.inputs[2].node->Is("TensorArrayScatterV3")) {
    return read.inputs[2].node->inputs[2];
  }
  if (read.Is("StridedSlice")) return read.inputs[0];
  return std::nullopt;
}

bool TryMultiplyingAhead(Graph& graph, const Consumers& consumers, Node& product) {
  constexpr int64_t kLeastWeights = 4 << 10;
  const Tensor* weights = product.loop == nullptr ? nullptr : WeightsOfDenseLayer(product);
  if (weights == nullptr || weights->size() < kLeastWeights) return false;
  const Node& operand = *product.inputs[0].node;
  const bool has_state = JoinsTwoMatrices(operand) && consumers.Sole(operand) != nullptr;
  const Value item = has_state ? operand.inputs[0] : product.inputs[0];
  std::optional<Value> sequence = SequenceReadBy(*item.node);
  if (!sequence || IsWithin(sequence->node->loop, product.loop)) return false;
  const Value index = item.node->inputs[1];
  const bool is_list = sequence->dtype() == DType::kVariant;
  if (index.dtype() != DType::kInt32 || (!is_list && sequence->dtype() != DType::kFloat) ||
      (is_list && graph.registry().FindOp("_StackIfAlike") == nullptr)) {
    return false;
  }
  const auto add_beside_sequence = [&](std::string_view op, std::vector<Value> inputs) {
    Node& node = *graph.AddLike(product, op, {}, std::move(inputs));
    node.call.name += "/ahead";
    node.loop = sequence->node->loop;
    node.guard = sequence->node->guard;
    return node.output();
  };
  if (is_list) sequence = add_beside_sequence("_StackIfAlike", {*sequence});

  Attrs attrs = {{"N", Attr::Int(std::ssize(product.inputs) - 2)},
                 {"M", Attr::Int(has_state ? 1 : 0)},
                 {"T", Attr::Of(DType::kFloat)}};
  for (const char* name : {"curve", "alpha", "clamp"}) {
    if (product.attrs().Has(name)) attrs.Set(name, product.attrs().Get(name));
  }
  std::vector<Value> inputs = product.inputs;
  inputs[0] = item;
  if (has_state) {
    inputs.push_back(operand.inputs[1]);
    product.controls.insert(product.controls.end(), operand.controls.begin(),
                            operand.controls.end());
    NoteAbsorbed(product, operand);
  }
  inputs.insert(inputs.end(), {*sequence, index, add_beside_sequence("_ProductsAhead", {})});
  graph.Rewrite(product, "_MatMulAhead", std::move(attrs), std::move(inputs));
  return true;
}

}  // namespace

bool LooksLikeSequenceItem(Value value) { return SequenceReadBy(*value.node).has_value(); }

Status MultiplyAhead(Graph& graph) {
  if (graph.registry().FindOp("_MatMulAhead") == nullptr) return OkStatus();
  const Consumers consumers(graph);
  bool changed = false;
  for (Node* node : std::vector(graph.nodes())) {
    changed = TryMultiplyingAhead(graph, consumers, *node) || changed;
  }
  return changed ? graph.Tidy() : OkStatus();
}

}  // namespace thaw::impl
