#include "graph/passes/sum_products.h"

#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "graph/passes/accumulator.h"
#include "graph/passes/product_node.h"

namespace thaw::impl {
namespace {

bool MultipliesRows(const Node& product) {
  return product.attrs().Bool("transpose_a") && !product.attrs().Bool("transpose_b");
}

bool OnlyAddsAProduct(const Accumulator& sum) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const Node& product = *sum.update;
  const Attrs& attrs = product.attrs();
  return product.Is("_MatMulWithTail") && product.inputs.size() == 3 &&
         product.inputs[2] == sum.carry->output() && MultipliesRows(product) &&
         attrs.String("curve").empty() &&
         attrs.Floats("clamp") == std::vector{-kInfinity, kInfinity};
}

void SumLater(Graph& graph, const Accumulator& sum) {
  Node& exit = *sum.exit;
  Node& product = *sum.update;
  const auto add_outside = [&](std::string_view op, const char* suffix, std::vector<Value> inputs) {
    Node& node = *graph.AddLike(product, op, {}, std::move(inputs));
    node.call.name += suffix;
    node.loop = exit.loop;
    node.guard = exit.guard;
    return node.output();
  };
  const Value store = add_outside("_PendingProducts", "/pending", {});
  std::vector<Value> inputs = product.inputs;
  inputs.push_back(store);
  graph.Rewrite(product, "_AddProductLater", {{"broadcasts", product.attrs().Get("broadcasts")}},
                std::move(inputs));
  Node& partial = *graph.AddLike(exit, "_Exit", exit.attrs(), exit.inputs);
  partial.controls = std::exchange(exit.controls, {});
  graph.Bypass(exit, {add_outside("_AddPendingProducts", "/last", {partial.output(), store})});
}

// thaw's own gradients keep such a sum in an accumulator, which `total` reads. It starts at zero.
void AccumulateLater(Graph& graph, const Consumers& consumers, Node& total) {
  const Value accumulator = total.inputs[0];
  Node* start = nullptr;
  for (Node* step : consumers.Of(*accumulator.node)) {
    if (!step->Is("_Accumulate")) continue;
    Node& product = *step->inputs[1].node;
    if (!product.Is("MatMul") || !MultipliesRows(product) || consumers.Sole(product) == nullptr) {
      continue;
    }
    if (start == nullptr) {
      const Attrs floats = TypeAttr(DType::kFloat);
      const Value zero = graph.AddConstant(total.name(), Tensor::Scalar(0.0F));
      const Value zeros = graph.AddLike(total, "Fill", floats, {total.inputs[1], zero})->output();
      start = graph.AddLike(total, "_Accumulate", floats, {accumulator, zeros});
    }
    graph.Rewrite(*step, "_AccumulateProduct", {},
                  {accumulator, product.inputs[0], product.inputs[1]});
    NoteAbsorbed(*step, product);
    step->controls.insert(step->controls.end(), product.controls.begin(), product.controls.end());
    step->controls.push_back(start);
  }
}

}  // namespace

Status SumProductsLater(Graph& graph) {
  if (graph.registry().FindOp("_AddProductLater") == nullptr) return OkStatus();
  const Consumers consumers(graph);
  const std::vector<Node*> nodes = graph.nodes();
  for (Node* node : nodes) {
    // Inside a loop, its shape might come from a tape that must be read in order.
    if (node->Is("_Accumulated") && node->loop == nullptr &&
        node->output().dtype() == DType::kFloat) {
      AccumulateLater(graph, consumers, *node);
    }
    const std::optional<Accumulator> sum = Accumulator::Match(*node, consumers);
    if (sum && OnlyAddsAProduct(*sum)) SumLater(graph, *sum);
  }
  return graph.nodes().size() > nodes.size() ? graph.Tidy() : OkStatus();
}

}  // namespace thaw::impl
