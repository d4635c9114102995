#include "graph/passes/skip_unread.h"

#include <utility>
#include <vector>

#include "graph/passes/flood.h"
#include "graph/passes/product_node.h"

namespace thaw::impl {
namespace {

bool IsProduct(const Node& node) { return node.call.op->flops != nullptr && !node.Is(kStateful); }
bool PassesValueOn(const Node& node) {
  return node.Is("_Hold") || node.Is("_Carry") || node.Is("_Exit");
}

// Any other node may be there to check its inputs.
bool MattersOnlyIfRead(const Node& node) {
  return IsProduct(node) || PassesValueOn(node) || IsAddition(node) || node.Is("AddN") ||
         node.Is("Reshape");
}

std::vector<bool> FindNeeded(const Graph& graph) {
  std::vector<Node*> roots = graph.fetches;
  roots.insert(roots.end(), graph.targets.begin(), graph.targets.end());
  for (Node* node : graph.nodes()) {
    if (!MattersOnlyIfRead(*node)) roots.push_back(node);
  }
  return Flood(graph, std::move(roots), [](const Node& node, std::vector<Node*>& pending) {
    for (const Value& input : node.inputs) pending.push_back(input.node);
  });
}

// Whoever waits for the node still comes after its inputs.
void Skip(Graph& graph, Node& node) {
  for (const Value& input : node.inputs) node.controls.push_back(input.node);
  std::vector<Value> nothing;
  nothing.reserve(node.num_outputs());
  for (const DType dtype : node.call.output_types) {
    nothing.push_back(graph.AddConstant(node.name(), Tensor::Zeros(dtype, {})));
  }
  graph.Bypass(node, std::move(nothing));
}

}  // namespace

Status SkipUnreadProducts(Graph& graph) {
  const std::vector<bool> is_needed = FindNeeded(graph);
  std::vector<Node*> products;
  for (Node* node : graph.nodes()) {
    if (IsProduct(*node) && !is_needed[node->id]) products.push_back(node);
  }
  if (products.empty()) return OkStatus();
  const Consumers consumers(graph);
  const std::vector<bool> is_spoilt =
      Flood(graph, std::move(products), [&](const Node& node, std::vector<Node*>& pending) {
        pending.insert(pending.end(), consumers.Of(node).begin(), consumers.Of(node).end());
      });
  for (Node* node : std::vector(graph.nodes())) {
    if (is_spoilt[node->id] && !PassesValueOn(*node)) Skip(graph, *node);
  }
  return graph.Tidy();
}

}  // namespace thaw::impl
