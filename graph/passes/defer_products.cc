#include "graph/passes/defer_products.h"

#include <optional>
#include <utility>
#include <vector>

#include "graph/passes/accumulator.h"
#include "graph/passes/product_node.h"

namespace thaw::impl {
namespace {

// Whether the variable is a list, in which each step sets one item.
bool CollectsItems(const Accumulator& list) {
  return list.update->Is("TensorListSetItem") && list.update->inputs[0] == list.carry->output();
}

bool IsWorthDeferring(const Tensor& weights) {
  constexpr int64_t kLeastWeights = 16 << 10;  // Fewer stay in the nearest caches anyway.
  // The operands of all steps are kept, so they may not be much larger than the results.
  return weights.size() >= kLeastWeights && weights.dim(0) <= 2 * weights.dim(1);
}

void Defer(Graph& graph, const Accumulator& list, Node& product) {
  Node& exit = *list.exit;
  const Value initial = list.carry->inputs[0];
  list.carry->inputs[0] = graph.AddLike(exit, "_OperandList", {}, {initial})->output();
  list.update->inputs[2] = product.inputs[0];
  list.update->controls.insert(list.update->controls.end(), product.controls.begin(),
                               product.controls.end());
  product.controls.clear();
  Node& operands = *graph.AddLike(exit, "_Exit", exit.attrs(), exit.inputs);
  operands.controls = std::exchange(exit.controls, {});

  product.loop = exit.loop;
  product.guard = exit.guard;
  const Attrs attrs = {{"columns", Attr::Int(product.inputs[1].constant()->dim(0))}};
  Node& rows = *graph.AddLike(product, "_JoinOperands", attrs, {operands.output()});
  rows.call.name += "/operands";
  product.inputs[0] = rows.output();
  Node& items = *graph.AddLike(*list.update, "_SetDeferredItems", {},
                               {initial, operands.output(), product.output()});
  items.call.name += "/deferred";
  items.loop = exit.loop;
  items.guard = exit.guard;
  graph.Bypass(exit, {items.output()});
}

}  // namespace

Status DeferProducts(Graph& graph) {
  if (graph.registry().FindOp("_SetDeferredItems") == nullptr) return OkStatus();
  const Consumers consumers(graph);
  bool changed = false;
  for (Node* node : std::vector(graph.nodes())) {
    const std::optional<Accumulator> list = Accumulator::Match(*node, consumers);
    if (!list || !CollectsItems(*list)) continue;
    Node& product = *list->update->inputs[2].node;
    const Tensor* weights = WeightsOfDenseLayer(product);
    if (weights == nullptr || !IsWorthDeferring(*weights) || consumers.Sole(product) == nullptr) {
      continue;
    }
    Defer(graph, *list, product);
    changed = true;
  }
  return changed ? graph.Tidy() : OkStatus();
}

}  // namespace thaw::impl
