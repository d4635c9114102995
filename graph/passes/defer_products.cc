#include "graph/passes/defer_products.h"

#include <optional>
#include <utility>
#include <vector>

#include "graph/passes/product_node.h"

namespace thaw::impl {
namespace {

// A loop variable that is a list, in which each step sets one item and reads none.
struct CollectedList {
  static std::optional<CollectedList> Match(Node& carry, const Consumers& consumers) {
    if (!carry.Is("_Carry") || consumers.Of(carry).size() != 2) return std::nullopt;
    const Node* next = carry.inputs[1].node;
    Node* set = next->Is("_Hold") ? next->inputs[0].node : nullptr;
    if (set == nullptr || !set->Is("TensorListSetItem") || set->inputs[0] != carry.output() ||
        consumers.Of(*set).size() != 1) {
      return std::nullopt;
    }
    const Node& last = *consumers.Of(carry)[consumers.Of(carry)[0] == set ? 1 : 0];
    if (!last.Is("_Hold") || consumers.Of(last).size() != 1) return std::nullopt;
    Node* exit = consumers.Of(last)[0];
    if (!exit->Is("_Exit")) return std::nullopt;
    return CollectedList{&carry, set, exit};
  }

  Node* carry;
  Node* set;
  Node* exit;
};

bool IsWorthDeferring(const Tensor& weights) {
  constexpr int64_t kLeastWeights = 16 << 10;  // Fewer stay in the nearest caches anyway.
  // The operands of all steps are kept, so they may not be much larger than the results.
  return weights.size() >= kLeastWeights && weights.dim(0) <= 2 * weights.dim(1);
}

void Defer(Graph& graph, const CollectedList& list, Node& product) {
  Node& exit = *list.exit;
  const Value initial = list.carry->inputs[0];
  list.carry->inputs[0] = graph.AddLike(exit, "_OperandList", {}, {initial})->output();
  list.set->inputs[2] = product.inputs[0];
  list.set->controls.insert(list.set->controls.end(), product.controls.begin(),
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
  Node& items = *graph.AddLike(*list.set, "_SetDeferredItems", {},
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
    const std::optional<CollectedList> list = CollectedList::Match(*node, consumers);
    if (!list) continue;
    Node& product = *list->set->inputs[2].node;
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
