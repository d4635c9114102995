#include "graph/passes/derive_shapes.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "graph/passes/product_node.h"

namespace thaw::impl {
namespace {

bool IsArithmetic(const Node& node) {
  return (IsAddition(node) || node.Is("Sub") || node.Is("Mul") || node.Is("RealDiv")) &&
         node.call.output_types[0] == DType::kFloat;
}

class ShapeDeriver {
 public:
  ShapeDeriver(Graph& graph, const OpSchema& chain_op)
      : graph_(graph), consumers_(graph), chain_ops_(chain_op.FindAttr("ops")->allowed_strings) {}

  // In the graph's order, so that the shapes of a node's operands come first.
  bool Visit(Node& node) {
    if (!IsArithmetic(node)) return false;
    std::vector<Node*> shapes;
    for (Node* reader : consumers_.Of(node)) {
      if (IsAskedByGradient(*reader, node)) {
        shapes.push_back(reader);
      } else if (std::ranges::count(chain_ops_, reader->call.op->name) == 0) {
        return false;
      }
    }
    if (shapes.empty()) return false;
    // It has the node's name, for the error where the operands do not fit.
    const Value derived =
        graph_
            .AddLike(node, "BroadcastArgs", TypeAttr(DType::kInt32),
                     {ShapeOf(node.inputs[0], node), ShapeOf(node.inputs[1], node)})
            ->output();
    derived_[&node] = derived;
    for (Node* shape : shapes) replacements_.emplace_back(shape, derived);
    return true;
  }

  void Replace() {
    for (const auto& [shape, derived] : replacements_) graph_.Bypass(*shape, {derived});
  }

 private:
  bool IsAskedByGradient(const Node& shape, const Node& of) const {
    return shape.Is("Shape") && shape.call.output_types[0] == DType::kInt32 &&
           shape.loop == of.loop && shape.guard == of.guard &&
           std::ranges::any_of(consumers_.Of(shape), [](const Node* reader) {
             return reader->Is("_Push") || reader->Is("_SumTo");
           });
  }

  Value ShapeOf(Value operand, const Node& reader) {
    if (const auto known = derived_.find(operand.node); known != derived_.end()) {
      return known->second;
    }
    return graph_.AddLike(reader, "Shape", TypeAttr(DType::kFloat), {operand})->output();
  }

  Graph& graph_;
  const Consumers consumers_;
  const std::vector<std::string>& chain_ops_;
  std::map<const Node*, Value> derived_;
  std::vector<std::pair<Node*, Value>> replacements_;
};

}  // namespace

Status DeriveShapes(Graph& graph) {
  const OpSchema* chain_op = graph.registry().FindOp("_ElementwiseChain");
  if (chain_op == nullptr || graph.registry().FindOp("BroadcastArgs") == nullptr) return OkStatus();
  ShapeDeriver deriver(graph, *chain_op);
  bool changed = false;
  for (Node* node : std::vector(graph.nodes())) changed = deriver.Visit(*node) || changed;
  deriver.Replace();
  return changed ? graph.Tidy() : OkStatus();
}

}  // namespace thaw::impl
