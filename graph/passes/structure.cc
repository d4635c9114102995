#include "graph/passes/structure.h"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

#include "core/limits.h"
#include "graph/guard.h"
#include "graph/passes/dereference.h"

namespace thaw::impl {
namespace {

constexpr int kDeepestLoop = 100;

class Structurer {
 public:
  explicit Structurer(Graph& graph) : graph_(graph), outputs_(graph.id_limit()) {}

  Status Run() {
    const std::vector<Node*> nodes = graph_.nodes();
    for (const Node* node : nodes) outputs_[node->id].is_back_edge = node->Is("NextIteration");
    for (Node* node : nodes) THAW_RETURN_IF_ERROR(InNode(*node, Visit(*node)));
    for (Node* carry : carries_) THAW_RETURN_IF_ERROR(InNode(*carry, CloseBackEdge(*carry)));
    for (const Node* fetch : graph_.fetches) {
      THAW_REQUIRE(fetch->loop == nullptr, "cannot fetch '", fetch->name(),
                   "': it is inside loop '", fetch->loop->name,
                   "', where it has a value for each iteration");
    }
    return graph_.Tidy();
  }

 private:
  // Where and when the consumers of a node see its outputs.
  struct Outputs {
    Loop* loop = nullptr;
    Guard guard;
    Node* selector = nullptr;  // Of a switch: output i also needs choice i.
    bool is_back_edge = false;
  };

  static Status InNode(const Node& node, const Status& status) {
    return status.ok() ? status : WithContext(status, Describe(node));
  }

  // Also points `value` at the node's only output, where that was a switch.
  Guard TakeGuard(Value& value) {
    const Outputs& source = outputs_[value.node->id];
    if (source.selector == nullptr) return source.guard;
    return Conjoin(source.guard, {{source.selector, std::exchange(value.port, 0)}});
  }

  // A node lives in the innermost loop that any of its edges comes from.
  Status FindLoop(Node& node) {
    std::vector<const Node*> sources(node.controls.begin(), node.controls.end());
    for (const Value& input : node.inputs) {
      if (input.port > 0 && input.node->Is("_Carry")) {
        return Unimplemented("it reads the value_index of a loop's Merge");
      }
      sources.push_back(input.node);
    }
    bool is_first = true;
    for (const Node* source : sources) {
      const Outputs& from = outputs_[source->id];
      if (from.is_back_edge) {
        if (node.Is("Merge")) continue;
        return Unimplemented("only a Merge can read a NextIteration");
      }
      if (std::exchange(is_first, false)) {
        node.loop = from.loop;
      } else if (node.Is("ControlTrigger")) {
        node.loop = CommonLoop(node.loop, from.loop);
      } else if (!IsWithin(node.loop, from.loop)) {
        THAW_REQUIRE(IsWithin(from.loop, node.loop), "it has inputs from two different loops, '",
                     node.loop->name, "' and '", from.loop->name, "'");
        node.loop = from.loop;
      }
    }
    return OkStatus();
  }

  Status Visit(Node& node) {
    THAW_RETURN_IF_ERROR(FindLoop(node));
    Outputs& outputs = outputs_[node.id];
    outputs.loop = node.loop;
    if (node.Is("Merge")) return VisitMerge(node);
    if (node.Is("ControlTrigger")) {
      graph_.Rewrite(node, "NoOp", {}, {});
      return OkStatus();
    }

    Guard last_input_guard;
    for (Value& input : node.inputs) {
      last_input_guard = TakeGuard(input);
      node.guard = Conjoin(node.guard, last_input_guard);
    }
    for (const Node* control : node.controls) {
      node.guard = Conjoin(node.guard, outputs_[control->id].guard);
    }
    outputs.guard = node.guard;
    // Each node lists its conditions, so the cost grows with the square of the depth.
    if (std::ssize(node.guard) > deepest_branch_) {
      return OverLimit(Limit::kBranchDepth, Cat("it is ", node.guard.size(), " branches deep"));
    }

    if (node.Is("Exit")) return VisitExit(node);
    if (node.Is("Switch") || node.Is("_Switch")) {
      outputs.selector = SelectorOf(node, std::move(last_input_guard));
    } else if (node.Is("Enter")) {
      THAW_ASSIGN_OR_RETURN(outputs.loop, LoopEnteredBy(node));
    } else if (!node.Is("NextIteration") && !node.Is("LoopCond")) {
      return OkStatus();
    }
    graph_.Rewrite(node, "Identity", TypeAttr(node.call.input_types[0]), {node.inputs[0]});
    return OkStatus();
  }

  StatusOr<Loop*> LoopEnteredBy(const Node& enter) {
    const std::string& name = enter.attrs().String("frame_name");
    Loop*& loop = loops_[{enter.loop, name}];
    if (loop != nullptr) return loop;
    int depth = 0;
    for (const Loop* outer = enter.loop; outer != nullptr; outer = outer->parent) ++depth;
    THAW_REQUIRE(depth < kDeepestLoop, "loops are nested more than ", kDeepestLoop, " deep");
    return loop = graph_.AddLoop(name, enter.loop);
  }

  Node* AddSelector(const Node& like, Value tested, std::string_view test, int64_t choices) {
    return graph_.AddLike(like, "_Branch",
                          {{"T", Attr::Of(tested.dtype())},
                           {"test", Attr::String(test)},
                           {"choices", Attr::Int(choices)}},
                          {tested});
  }

  // Passes each Identity only once.
  Value BeforeIdentities(Value value) {
    std::vector<const Node*> passed;
    while (value.node->Is("Identity")) {
      passed.push_back(value.node);
      const auto known = origins_.find(value.node);
      value = known != origins_.end() ? known->second : value.node->inputs[0];
    }
    for (const Node* identity : passed) origins_[identity] = value;
    return value;
  }

  // Switches on one predicate share a selector, so that their guards can be compared.
  Node* SelectorOf(const Node& fork, Guard predicate_guard) {
    const Value predicate = fork.inputs[1];
    const std::string test = fork.Is("Switch") ? "bool" : fork.attrs().String("test");
    const int choices = fork.num_outputs();
    const Value source = BeforeIdentities(predicate);  // tf.cond also tests an Identity of it.
    auto& candidates = selectors_[{source.node->id, source.port, test, choices}];
    for (Node* candidate : candidates) {
      if (candidate->loop == fork.loop && candidate->guard == predicate_guard) return candidate;
    }
    Node* selector = AddSelector(fork, predicate, test, choices);
    selector->guard = std::move(predicate_guard);
    candidates.push_back(selector);
    return selector;
  }

  Node* AddHold(const Node& like, Value value, Guard guard) {
    Node* hold = graph_.AddLike(like, "_Hold", TypeAttr(like.call.input_types[0]), {value});
    hold->guard = std::move(guard);
    return hold;
  }

  Status VisitExit(Node& node) {
    const Loop* loop = node.loop;
    THAW_REQUIRE(loop != nullptr, "it is not inside a loop");
    Node* hold = AddHold(node, node.inputs[0], node.guard);
    hold->controls = std::exchange(node.controls, {});
    graph_.Rewrite(node, "_Exit", TypeAttr(node.call.input_types[0]), {hold->output()});
    std::erase_if(node.guard, [loop](const Condition& condition) {
      return IsWithin(condition.selector->loop, loop);
    });
    node.loop = loop->parent;
    outputs_[node.id] = {.loop = node.loop, .guard = node.guard};
    return OkStatus();
  }

  Status VisitMerge(Node& node) {
    const auto is_back_edge = [&](const Value& input) {
      return outputs_[input.node->id].is_back_edge;
    };
    if (std::any_of(node.inputs.begin(), node.inputs.end(), is_back_edge)) {
      std::stable_partition(node.inputs.begin(), node.inputs.end(), std::not_fn(is_back_edge));
      return VisitLoopHead(node);
    }
    std::vector<Guard> arms;
    for (Value& input : node.inputs) {
      arms.push_back(TakeGuard(input));
      input = AddHold(node, input, arms.back())->output();
    }
    node.guard = arms[0];
    for (const Guard& arm : arms) node.guard = SharedConditions(node.guard, arm);
    Guard& visible = outputs_[node.id].guard = node.guard;
    if (!CoverEveryCase(std::move(arms), node.guard)) {
      visible.push_back({AddSelector(node, node.output(1), "not_negative", 2), 1});
    }
    return OkStatus();
  }

  Status VisitLoopHead(Node& node) {
    const Node& enter = *node.inputs[0].node;
    if (node.inputs.size() != 2 || node.loop == nullptr || enter.loop != node.loop->parent ||
        outputs_[enter.id].is_back_edge) {
      return Unimplemented("a loop's Merge must join one Enter and one NextIteration");
    }
    node.guard = outputs_[node.id].guard = TakeGuard(node.inputs[0]);
    graph_.Rewrite(node, "_Carry", TypeAttr(node.call.input_types[0]), node.inputs);
    carries_.push_back(&node);
    return OkStatus();
  }

  // The loop goes on where every variable has a next value.
  Status CloseBackEdge(Node& carry) {
    const Node& next = *carry.inputs[1].node;
    THAW_REQUIRE(next.loop == carry.loop, "its NextIteration belongs to another loop");
    carry.inputs[1] = AddHold(next, carry.inputs[1], next.guard)->output();
    Node*& repeat = carry.loop->repeat;
    if (repeat == nullptr) repeat = graph_.AddLike(carry, "_Repeat", {}, {});
    repeat->guard = Conjoin(repeat->guard, next.guard);
    return OkStatus();
  }

  Graph& graph_;
  const int64_t deepest_branch_ = ValueOf(Limit::kBranchDepth);
  std::vector<Outputs> outputs_;  // By id, for the nodes that were there at the start.
  std::map<std::pair<const Loop*, std::string>, Loop*> loops_;
  std::map<std::tuple<int, int, std::string, int>, std::vector<Node*>> selectors_;
  std::map<const Node*, Value> origins_;
  std::vector<Node*> carries_;
};

}  // namespace

Status StructureControlFlow(Graph& graph) {
  THAW_RETURN_IF_ERROR(InsertDereferences(graph));
  return Structurer(graph).Run();
}

}  // namespace thaw::impl
