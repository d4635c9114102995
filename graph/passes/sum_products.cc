#include "graph/passes/sum_products.h"

#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "graph/passes/accumulator.h"

namespace thaw::impl {
namespace {

bool OnlyAddsAProduct(const Accumulator& sum) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const Node& product = *sum.update;
  const Attrs& attrs = product.attrs();
  return product.Is("_MatMulWithTail") && product.inputs.size() == 3 &&
         product.inputs[2] == sum.carry->output() && attrs.Bool("transpose_a") &&
         !attrs.Bool("transpose_b") && attrs.String("curve").empty() &&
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

}  // namespace

Status SumProductsLater(Graph& graph) {
  if (graph.registry().FindOp("_AddProductLater") == nullptr) return OkStatus();
  const Consumers consumers(graph);
  std::vector<Accumulator> sums;
  for (Node* node : graph.nodes()) {
    const std::optional<Accumulator> sum = Accumulator::Match(*node, consumers);
    if (sum && OnlyAddsAProduct(*sum)) sums.push_back(*sum);
  }
  for (const Accumulator& sum : sums) SumLater(graph, sum);
  return sums.empty() ? OkStatus() : graph.Tidy();
}

}  // namespace thaw::impl
