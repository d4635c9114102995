#include "graph/passes/split_loops.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "graph/guard.h"
#include "graph/passes/flood.h"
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
  const Tensor* weights = node.loop == nullptr ? nullptr : WeightsOfDenseLayer(node);
  if (weights == nullptr || weights->size() < kLeastWeights || node.loop->repeat == nullptr ||
      node.guard.empty() || node.guard != node.loop->repeat->guard) {
    return false;
  }
  const Node& joined = *node.inputs[0].node;
  const Node& test = *node.guard.back().selector;
  return JoinsTwoMatrices(joined) && joined.guard == node.guard &&
         joined.inputs[0].node->loop == node.loop && !LooksLikeSequenceItem(joined.inputs[0]) &&
         test.loop == node.loop && test.attrs().Int("choices") == 2 &&
         std::ranges::all_of(
             test.guard,
             [&](const Condition& outer) { return outer.selector->loop != node.loop; }) &&
         test.guard.size() + 1 == node.guard.size();
}

// Moves `product`, and all in its loop that depends on it, to a second loop.
class LoopSplit {
 public:
  LoopSplit(Graph& graph, Node& product)
      : graph_(graph),
        product_(product),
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

  enum class Place : uint8_t { kOutside, kEveryTest, kEveryStep };

  // In or around the loop that the product is in by now.
  Value Add(Place place, std::string_view op, Attrs attrs, std::vector<Value> inputs) {
    Node& node = *graph_.AddLike(product_, op, std::move(attrs), std::move(inputs));
    node.call.name += "/inputs";
    if (place != Place::kEveryStep) node.guard.pop_back();
    if (place == Place::kOutside) node.loop = node.loop->parent;
    return node.output();
  }

  Value Integer(int32_t value) {
    return graph_.AddConstant(product_.name(), Tensor::Scalar(value));
  }

  Value AddCarry(Value initial) {
    return Add(Place::kEveryTest, "_Carry", TypeAttr(initial.dtype()), {initial, initial});
  }
  void SetNext(Value carry, Value next) {
    carry.node->inputs[1] = Add(Place::kEveryStep, "_Hold", TypeAttr(next.dtype()), {next});
  }

  static Attrs OfFloats() { return {{"element_dtype", Attr::Of(DType::kFloat)}}; }

  Value CollectItems() {
    Attrs attrs = OfFloats();
    attrs.Set("shape_type", Attr::Of(DType::kInt32));
    const Value list = AddCarry(
        Add(Place::kOutside, "EmptyTensorList", std::move(attrs), {Integer(-1), Integer(-1)}));
    SetNext(list, Add(Place::kEveryStep, "TensorListPushBack", OfFloats(), {list, x_}));
    const Value last = Add(Place::kEveryStep, "_Hold", TypeAttr(DType::kVariant), {list});
    int& choice = last.node->guard.back().choice;
    choice = 1 - choice;
    return Add(Place::kOutside, "_Exit", TypeAttr(DType::kVariant), {last});
  }

  Value ReadItems(Value items) {
    const Value step = AddCarry(Integer(0));
    SetNext(step, Add(Place::kEveryStep, "AddV2", TypeAttr(DType::kInt32), {step, Integer(1)}));
    return Add(Place::kEveryStep, "TensorListGetItem", OfFloats(), {items, step, Integer(-1)});
  }

  Graph& graph_;
  Node& product_;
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
