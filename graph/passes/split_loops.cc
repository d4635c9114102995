#include "graph/passes/split_loops.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "graph/guard.h"
#include "graph/passes/flood.h"
#include "graph/passes/loop_editor.h"
#include "graph/passes/multiply_ahead.h"
#include "graph/passes/product_node.h"

namespace thaw::impl {
namespace {

// An effect on a TensorArray or a stack keeps its order among those on the same one.
bool HasWiderEffect(const Node& node) {
  if (!node.Is(kSideEffect)) return false;
  return node.Is(kWritesState) || node.inputs.empty() ||
         node.inputs[0].dtype() != DType::kResource || node.inputs[0].node->loop == node.loop;
}

// Inner loops would have to move too.
bool CanBeSplit(const Graph& graph, const Loop& loop) {
  return std::ranges::none_of(graph.nodes(), [&](const Node* node) {
    return IsWithin(node->loop, &loop) && (node->loop != &loop || HasWiderEffect(*node));
  });
}

// A product with weights enough to repay another loop, that every whole step computes.
bool IsCandidate(const Node& node) {
  constexpr int64_t kLeastWeights = 64 << 10;
  const Tensor* weights = RunsOnEveryStep(node) ? WeightsOfDenseLayer(node) : nullptr;
  if (weights == nullptr || weights->size() < kLeastWeights) return false;
  const Node& joined = *node.inputs[0].node;
  return JoinsTwoMatrices(joined) && joined.guard == node.guard &&
         joined.inputs[0].node->loop == node.loop && !LooksLikeSequenceItem(joined.inputs[0]);
}

// Moves `product`, and all in its loop that depends on it, to a second loop.
class LoopSplit {
 public:
  LoopSplit(Graph& graph, Node& product)
      : graph_(graph),
        product_(product),
        editor_(graph, product, "/inputs"),
        first_(*product.loop),
        step_guard_(product.guard),
        x_(product.inputs[0].node->inputs[0]) {
    FindMoved();
    FindCopied();
  }

  // Both loops count their steps, so the nodes for that are copied. They must be cheap and pure.
  bool IsPossible() const {
    return !is_moved_[x_.node->id] && !is_moved_[first_.repeat->id] &&
           std::ranges::none_of(graph_.nodes(), [&](const Node* node) {
             return is_copied_[node->id] ? node->Is(kStateful) || node->call.op->flops != nullptr
                                         : SharesStateAcross(*node);
           });
  }

  void Apply() {
    const std::vector<Node*> nodes = graph_.nodes();
    const Value items = CollectItems();
    Loop* second = graph_.AddLoop(first_.name, first_.parent);
    twins_.resize(graph_.id_limit());
    std::vector<Value*> reads_of_x;
    for (Node* node : nodes) {
      if (is_moved_[node->id]) twins_[node->id] = node;
      if (is_copied_[node->id]) twins_[node->id] = Copy(*node);
      for (Value& input : node->inputs) {
        if (IsReplayed(*node, input)) reads_of_x.push_back(&input);
      }
    }
    second->repeat = twins_[first_.repeat->id];
    for (Node* node : nodes) {
      if (node->loop != &first_ && std::ranges::count(node->controls, first_.repeat) > 0) {
        node->controls.push_back(second->repeat);  // It waited for the whole loop.
      }
      if (Node* twin = twins_[node->id]) MoveTo(second, *twin);
    }
    const Value item = ReadItems(items);
    for (Value* read : reads_of_x) *read = item;
  }

 private:
  void MoveTo(Loop* second, Node& node) const {
    const auto redirect = [&](Node*& source) {
      if (twins_[source->id] != nullptr) source = twins_[source->id];
    };
    node.loop = second;
    for (Value& input : node.inputs) redirect(input.node);
    for (Condition& test : node.guard) redirect(test.selector);
    for (Node*& control : node.controls) redirect(control);
  }

  bool IsReplayed(const Node& reader, Value input) const {
    return input == x_ && is_moved_[reader.id] &&
           Conjoin(reader.guard, step_guard_) == reader.guard;
  }

  void FindMoved() {
    std::vector<std::vector<Node*>> dependents(graph_.id_limit());
    for (Node* node : graph_.nodes()) {
      if (node->loop != &first_) continue;
      for (const Value& input : node->inputs) dependents[input.node->id].push_back(node);
      for (const Node* control : node->controls) dependents[control->id].push_back(node);
      for (const Condition& test : node->guard) dependents[test.selector->id].push_back(node);
    }
    is_moved_ = Flood(graph_, {product_.inputs[0].node},
                      [&](const Node& node, std::vector<Node*>& pending) {
                        const std::vector<Node*>& next = dependents[node.id];
                        pending.insert(pending.end(), next.begin(), next.end());
                      });
  }

  void AddSources(const Node& node, std::vector<Node*>& sources) const {
    const auto add = [&](Node* source) {
      if (source->loop == &first_ && !is_moved_[source->id]) sources.push_back(source);
    };
    for (const Value& input : node.inputs) {
      if (!IsReplayed(node, input)) add(input.node);
    }
    for (const Condition& test : node.guard) add(test.selector);
  }

  void FindCopied() {
    std::vector<Node*> sources = {first_.repeat};
    for (const Node* node : graph_.nodes()) {
      if (is_moved_[node->id]) AddSources(*node, sources);
    }
    is_copied_ = Flood(graph_, std::move(sources),
                       [&](const Node& node, std::vector<Node*>& more) { AddSources(node, more); });
  }

  // Whether a node that stays has the handle of a TensorArray, say, that a moved one has too.
  bool SharesStateAcross(const Node& node) const {
    if (node.loop != &first_ || is_moved_[node.id] || !node.Is(kStateful) || node.inputs.empty()) {
      return false;
    }
    return std::ranges::any_of(graph_.nodes(), [&](const Node* other) {
      return is_moved_[other->id] && other->Is(kStateful) && !other->inputs.empty() &&
             other->inputs[0] == node.inputs[0];
    });
  }

  Node* Copy(const Node& node) {
    Node* copy = graph_.Add(node.call);
    const int id = copy->id;
    *copy = node;
    copy->id = id;
    return copy;
  }

  Value Integer(int32_t value) {
    return graph_.AddConstant(product_.name(), Tensor::Scalar(value));
  }
  static Attrs OfFloats() { return {{"element_dtype", Attr::Of(DType::kFloat)}}; }

  // While the product is still in the first loop.
  Value CollectItems() {
    Attrs attrs = OfFloats();
    attrs.Set("shape_type", Attr::Of(DType::kInt32));
    const Value list = editor_.AddCarry(
        editor_.AddOutside("EmptyTensorList", std::move(attrs), {Integer(-1), Integer(-1)})
            .output());
    editor_.SetNext(list, editor_.AddInside("TensorListPushBack", OfFloats(), {list, x_}).output());
    return editor_.AddExit(list).output();
  }

  // Once it is in the second.
  Value ReadItems(Value items) {
    const Value step = editor_.AddCarry(Integer(0));
    editor_.SetNext(
        step, editor_.AddInside("AddV2", TypeAttr(DType::kInt32), {step, Integer(1)}).output());
    return editor_.AddInside("TensorListGetItem", OfFloats(), {items, step, Integer(-1)}).output();
  }

  Graph& graph_;
  Node& product_;
  LoopEditor editor_;
  Loop& first_;
  const Guard step_guard_;
  const Value x_;
  // By id.
  std::vector<bool> is_moved_;
  std::vector<bool> is_copied_;
  std::vector<Node*> twins_;  // In the second loop: the node itself where it moved, or its copy.
};

}  // namespace

Status SplitLoops(Graph& graph) {
  for (const char* op : {"_MatMulAhead", "_StackIfAlike", "TensorListPushBack", "AddV2"}) {
    if (graph.registry().FindOp(op) == nullptr) return OkStatus();
  }
  // Each attempt walks the whole graph.
  constexpr size_t kMostAttempts = 64;
  std::vector<Node*> products;
  for (Node* node : graph.nodes()) {
    if (products.size() < kMostAttempts && IsCandidate(*node)) products.push_back(node);
  }
  for (Node* product : products) {
    if (!IsCandidate(*product) || !CanBeSplit(graph, *product->loop)) continue;
    LoopSplit split(graph, *product);
    if (!split.IsPossible()) continue;
    split.Apply();
    THAW_RETURN_IF_ERROR(graph.Tidy());
  }
  return OkStatus();
}

}  // namespace thaw::impl
