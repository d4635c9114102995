#include "graph/passes/simplify.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/shape_context.h"
#include "graph/guard.h"
#include "graph/pin.h"

namespace thaw::impl {
namespace {

// The size of the largest output, as far as the op's shape function can tell.
int64_t ForecastElements(const OpCall& call, const std::vector<Tensor>& inputs) {
  if (call.op->shape_function == nullptr) return 0;
  std::vector<TensorFacts> facts;
  facts.reserve(inputs.size());
  for (const Tensor& input : inputs) facts.push_back({input.shape(), input});
  ShapeContext context(call, std::move(facts));
  Catching([&] { return call.op->shape_function(context); }).IgnoreError();
  int64_t largest = 0;
  for (int i = 0; i < context.num_outputs(); ++i) {
    const PartialShape& shape = context.outputs()[i].shape;
    const bool is_handle = kHandles.contains(call.output_types[i]) || call.output_arg(i).is_ref;
    if (shape.is_complete() && !is_handle) largest = std::max(largest, shape.dims().num_elements());
  }
  return largest;
}

// A result that is much larger than what it is made from is better made on each run than kept.
bool IsWorthFolding(const OpCall& call, const std::vector<Tensor>& inputs) {
  constexpr int64_t kFreeElements = 1 << 20;
  constexpr int64_t kMostGrowth = 4;
  int64_t input_elements = 0;
  for (const Tensor& input : inputs) input_elements += input.size();
  return ForecastElements(call, inputs) <= kFreeElements + kMostGrowth * input_elements;
}

int64_t BytesWithText(const Tensor& tensor) {
  size_t bytes = tensor.bytes();
  if (tensor.dtype() == DType::kString) {
    for (const std::string& text : tensor.values<std::string>()) bytes += text.size();
  }
  return static_cast<int64_t>(bytes);
}

// Memory that several share counts once.
int64_t BytesOfConstants(const Graph& graph) {
  std::unordered_set<const void*> seen;
  int64_t bytes = 0;
  for (Node* node : graph.nodes()) {
    const Tensor* constant = node->output().constant();
    if (constant != nullptr && seen.insert(constant->data<void>()).second)
      bytes += BytesWithText(*constant);
  }
  return bytes;
}

// Whoever reads it still comes after the loop.
void SkipUnchangedExit(Graph& graph, Node& exit) {
  const Node& hold = *exit.inputs[0].node;
  if (!hold.Is("_Hold") || hold.loop->repeat == nullptr ||
      IsWithin(hold.inputs[0].node->loop, hold.loop)) {
    return;
  }
  exit.controls.insert(exit.controls.end(), hold.controls.begin(), hold.controls.end());
  exit.controls.push_back(hold.loop->repeat);
  graph.Bypass(exit, {hold.inputs[0]});
}

// TF2 passes weights and handles through a loop as variables that the body returns as they are.
bool RemoveUnchangingCarries(Graph& graph) {
  bool removed = false;
  for (Node* node : std::vector(graph.nodes())) {
    if (!node->Is("_Carry")) continue;
    const Node& next = *node->inputs[1].node;
    if (next.Is("_Hold") && next.inputs[0] != node->output()) continue;
    graph.Bypass(*node, {node->inputs[0]});
    removed = true;
  }
  return removed;
}

// One sweep does all that follows forward edges. Only a back edge calls for another.
Status SweepUntilSettled(Graph& graph, absl::FunctionRef<void(Node&)> visit) {
  do {
    for (Node* node : std::vector(graph.nodes())) {
      graph.Resolve(*node);
      visit(*node);
    }
    THAW_RETURN_IF_ERROR(graph.Tidy());
  } while (RemoveUnchangingCarries(graph));
  return OkStatus();
}

class Simplifier {
 public:
  Simplifier(Graph& graph, const Evaluator& evaluator, int64_t& room)
      : graph_(graph), evaluator_(evaluator), room_(room) {}

  // Tidying frees the constants that have been folded into others, which may make room for more.
  Status Run() {
    const int64_t first_room = room_;
    const int64_t most_bytes = BytesOfConstants(graph_) + room_;
    bool is_worth_repeating = true;
    while (is_worth_repeating) {
      THAW_RETURN_IF_ERROR(SweepUntilSettled(graph_, [this](Node& node) { Visit(node); }));
      const int64_t left = std::exchange(room_, most_bytes - BytesOfConstants(graph_));
      is_worth_repeating =
          !too_large_.empty() && room_ - left > std::max<int64_t>(first_room / 4, 0);
      for (const Node* node : std::exchange(too_large_, {})) tried_.erase(node);
    }
    return OkStatus();
  }

 private:
  void Visit(Node& node) {
    if (!ApplyDecisions(node.guard)) {
      node.call = {.op = graph_.registry().FindOp("_Never"),
                   .name = node.name(),
                   .output_types = node.call.output_types};
      node.inputs.clear();
      node.controls.clear();
      node.guard.clear();
    } else if (node.Is(kForwards)) {
      graph_.Bypass(node, node.inputs);
    } else if (node.Is("Const")) {
      if (node.loop != nullptr || !node.guard.empty() || !node.controls.empty()) {
        ReplaceByConstants(node, {*node.output().constant()});
      }
    } else if (node.Is("_Branch")) {
      Decide(node);
    } else if (node.Is("Merge")) {
      SkipSettledMerge(node);
    } else if (node.Is("_Exit")) {
      SkipUnchangedExit(graph_, node);
    } else if (!node.Is(kStateful) && !node.Is(kHandledByExecutor)) {
      Fold(node);
    }
  }

  // Drops the conditions that are known to hold. False where one is known not to.
  bool ApplyDecisions(Guard& guard) const {
    bool possible = true;
    std::erase_if(guard, [&](const Condition& condition) {
      const auto decision = decisions_.find(condition.selector);
      if (decision == decisions_.end()) return false;
      possible = possible && decision->second == condition.choice;
      return true;
    });
    return possible;
  }

  void Decide(const Node& branch) {
    const Tensor* tested = branch.inputs[0].constant();
    if (tested == nullptr) return;
    const StatusOr<int> choice = BranchTest(branch.attrs()).Choose(*tested);
    if (choice.ok()) decisions_[&branch] = *choice;
  }

  void SkipSettledMerge(Node& merge) {
    const auto can_run = [](const Value& arm) { return !arm.node->Is("_Never"); };
    const auto arm = std::find_if(merge.inputs.begin(), merge.inputs.end(), can_run);
    if (arm == merge.inputs.end() || arm->node->guard != merge.guard) return;
    const Node& hold = *arm->node;
    const auto index = static_cast<int32_t>(arm - merge.inputs.begin());
    merge.controls.insert(merge.controls.end(), hold.controls.begin(), hold.controls.end());
    graph_.Bypass(merge, {hold.inputs[0], graph_.AddConstant(merge.name(), Tensor::Scalar(index))});
  }

  void Fold(Node& node) {
    const auto is_constant = [](const Value& input) { return input.constant() != nullptr; };
    if (node.num_outputs() == 0 ||
        !std::all_of(node.inputs.begin(), node.inputs.end(), is_constant) ||
        !tried_.insert(&node).second) {
      return;
    }
    std::vector<Tensor> inputs;
    for (const Value& input : node.inputs) inputs.push_back(*input.constant());
    if (!IsWorthFolding(node.call, inputs)) return;
    StatusOr<std::vector<Tensor>> outputs = evaluator_.Evaluate(node.call, std::move(inputs));
    if (!outputs.ok()) return;
    int64_t bytes = 0;
    for (const Tensor& output : *outputs)
      bytes += output.is_exclusive() ? BytesWithText(output) : 0;
    // Sizes and handles are what later passes go by, and cost less than their nodes.
    constexpr int64_t kFreeBytes = 256;
    if (bytes > std::max(room_, kFreeBytes)) return too_large_.push_back(&node);
    room_ -= bytes;
    ReplaceByConstants(node, *std::move(outputs));
  }

  void ReplaceByConstants(Node& node, std::vector<Tensor> tensors) {
    std::vector<Value> values;
    values.reserve(tensors.size());
    for (Tensor& tensor : tensors) {
      const bool is_handle = kHandles.contains(tensor.dtype());
      values.push_back(graph_.AddConstant(node.name(), std::move(tensor)));
      if (is_handle) CopyPin(node, *values.back().node);  // It says where the state belongs.
    }
    graph_.Bypass(node, std::move(values));
  }

  Graph& graph_;
  const Evaluator& evaluator_;
  int64_t& room_;
  std::vector<const Node*> too_large_;
  std::unordered_map<const Node*, int> decisions_;
  std::unordered_set<const Node*> tried_;
};

}  // namespace

Status Simplify(Graph& graph, const Evaluator& evaluator, int64_t& room) {
  return Simplifier(graph, evaluator, room).Run();
}

Status RemovePlumbing(Graph& graph, const std::set<const Node*>& kept) {
  return SweepUntilSettled(graph, [&](Node& node) {
    if (kept.contains(&node)) return;
    if (node.Is("Identity")) graph.Bypass(node, node.inputs);
    if (node.Is("_Exit")) SkipUnchangedExit(graph, node);
  });
}

// Waiting for a node orders nothing where neither it nor anything before it touches state.
// An edge that alone keeps its node alive stays, for the error that the node may raise.
Status DropIdleControls(Graph& graph) {
  const Consumers consumers(graph);
  std::vector<bool> follows_state(graph.id_limit());
  for (Node* node : graph.nodes()) {
    bool follows = node->Is(kStateful) || node->Is("_Exit") || node->Is("_Repeat");
    for (const Value& input : node->inputs) follows = follows || follows_state[input.node->id];
    for (const Node* control : node->controls) follows = follows || follows_state[control->id];
    for (const Condition& test : node->guard) follows = follows || follows_state[test.selector->id];
    follows_state[node->id] = follows;
    graph.Resolve(*node);
    std::erase_if(node->controls, [&](const Node* control) {
      return !follows_state[control->id] && !consumers.Of(*control).empty();
    });
  }
  return graph.Tidy();
}

}  // namespace thaw::impl
