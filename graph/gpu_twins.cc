#include "graph/gpu_twins.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "graph/function_library.h"
#include "graph/pin.h"

namespace thaw::impl {
namespace {

// A forward function returns, after the plain one's results, what its backward function takes
// after the gradients of those.
enum class TwinRole : uint8_t { kPlain, kForward, kBackward };

std::string_view TextHint(const FunctionDef& function, std::string_view name) {
  const Attr* hint = function.attrs.Find(name);
  if (hint == nullptr || hint->is_list() || hint->kind() != AttrKind::kString) return {};
  return hint->get<std::string>();
}

TwinRole RoleOf(const FunctionDef& function) {
  if (function.attrs.Has("backward_function_name")) return TwinRole::kForward;
  return function.attrs.Has("forward_function_name") ? TwinRole::kBackward : TwinRole::kPlain;
}

std::vector<DType> FixedTypes(const std::vector<ArgSchema>& args) {
  return ArgTypes(args, {}).value_or(std::vector<DType>());
}

class TwinChooser {
 public:
  TwinChooser(Graph& graph, const GraphDef& library, std::span<Node* const> nodes, TwinTrial trial)
      : graph_(graph), library_(library), nodes_(nodes), trial_(trial) {}

  bool Turn(Node& call) {
    const FunctionDef* standard = CalleeWithTwin(call);
    if (standard == nullptr || RoleOf(*standard) == TwinRole::kBackward) return false;
    const FunctionDef* plain = FindTwin(*standard, TwinRole::kPlain);
    const FunctionDef* twin = FindTwin(*standard, RoleOf(*standard));
    if (plain == nullptr || twin == nullptr) return false;
    const int results = static_cast<int>(plain->signature.outputs.size());
    if (!Fits(call, *twin, results) || !CanBeTried(*standard) || !CanBeTried(*twin)) return false;

    const FunctionDef* backward_twin = FindTwin(*standard, TwinRole::kBackward);
    std::vector<Node*> backwards = BackwardCalls(call, results);
    for (Node* backward : backwards) {
      if (backward_twin == nullptr || !IsBackwardOf(*backward, call, results) ||
          !FitsBackward(*backward, *backward_twin, call.num_outputs() - results, *twin, results)) {
        return false;
      }
    }
    const Attr* shapes = plain->attrs.Find("_input_shapes");
    if (shapes == nullptr || !shapes->is_list() || shapes->kind() != AttrKind::kShape ||
        !SatisfiesReaders(call,
                          trial_({*standard, *twin, shapes->list<PartialShape>(), results}))) {
      return false;
    }

    const int saved = call.num_outputs() - results;
    Redirect(call, *twin, call.inputs);
    for (Node* backward : backwards) {
      std::vector<Value> inputs(backward->inputs.begin(), backward->inputs.end() - saved);
      for (int i = results; i < call.num_outputs(); ++i) inputs.push_back(call.output(i));
      Redirect(*backward, *backward_twin, std::move(inputs));
    }
    return true;
  }

 private:
  // Null unless the node calls a standard implementation, and may go to a GPU.
  const FunctionDef* CalleeWithTwin(const Node& node) const {
    const bool is_indirect = node.Is("PartitionedCall") || node.Is("StatefulPartitionedCall");
    if (!is_indirect && graph_.registry().FindOp(node.call.op->name) == node.call.op) {
      return nullptr;
    }
    const auto found =
        library_.functions.find(is_indirect ? node.attrs().Function("f").name : node.call.op->name);
    if (found == library_.functions.end() || library_.gradient_functions.contains(found->first) ||
        TextHint(found->second, "api_implements").empty() ||
        TextHint(found->second, "api_preferred_device") == kGpu) {
      return nullptr;
    }
    const std::optional<DevicePin> pin = DevicePin::Parse(node.pin);
    return pin && pin->type == kCpu ? nullptr : &found->second;
  }

  const FunctionDef* FindTwin(const FunctionDef& standard, TwinRole role) const {
    for (const auto& [name, function] : library_.functions) {
      if (TextHint(function, "api_implements") == TextHint(standard, "api_implements") &&
          TextHint(function, "api_preferred_device") == kGpu && RoleOf(function) == role) {
        return &function;
      }
    }
    return nullptr;
  }

  // A trial must leave no trace.
  bool CanBeTried(const FunctionDef& function) const {
    const NodeDef call{.op = function.signature.name};
    return (FunctionLibrary(library_, graph_.registry()).TraitsOf(call) & kSideEffect) !=
           kSideEffect;
  }

  static bool Fits(const Node& call, const FunctionDef& twin, int results) {
    const std::vector<DType> types = FixedTypes(twin.signature.outputs);
    return FixedTypes(twin.signature.inputs) == call.call.input_types &&
           results <= std::min<int64_t>(call.num_outputs(), std::ssize(types)) &&
           std::equal(types.begin(), types.begin() + results, call.call.output_types.begin());
  }

  // Whatever reads the values that the call saves.
  std::vector<Node*> BackwardCalls(const Node& call, int results) const {
    std::vector<Node*> readers;
    for (Node* node : nodes_) {
      const auto is_saved = [&](Value input) {
        return input.node == &call && input.port >= results;
      };
      if (std::ranges::any_of(node->inputs, is_saved)) readers.push_back(node);
    }
    return readers;
  }

  bool IsBackwardOf(const Node& backward, Node& call, int results) const {
    const FunctionDef* function = CalleeWithTwin(backward);
    const int64_t gradients = std::ssize(backward.inputs) - (call.num_outputs() - results);
    if (function == nullptr || RoleOf(*function) != TwinRole::kBackward || gradients < 0 ||
        TextHint(*function, "api_implements") !=
            TextHint(*CalleeWithTwin(call), "api_implements")) {
      return false;
    }
    for (int i = 0; i < std::ssize(backward.inputs); ++i) {
      const Value input = backward.inputs[i];
      if (i < gradients ? input.node == &call && input.port >= results
                        : input != call.output(results + i - static_cast<int>(gradients))) {
        return false;
      }
    }
    return true;
  }

  static bool FitsBackward(const Node& backward, const FunctionDef& backward_twin, int saved,
                           const FunctionDef& forward_twin, int results) {
    const std::vector<DType>& given = backward.call.input_types;
    const std::vector<DType> offered = FixedTypes(forward_twin.signature.outputs);
    if (std::ssize(given) < saved) return false;
    std::vector<DType> types(given.begin(), given.end() - saved);
    types.insert(types.end(), offered.begin() + results, offered.end());
    return FixedTypes(backward_twin.signature.inputs) == types &&
           FixedTypes(backward_twin.signature.outputs) == backward.call.output_types;
  }

  bool SatisfiesReaders(const Node& call, const std::vector<Likeness>& results) const {
    if (std::ranges::count(results, Likeness::kSameValue) == 0) return false;
    for (const Node* node : nodes_) {
      // Zeros are the gradient of a result that the loss does not use.
      const bool reads_shapes = node->Is(kShapeOnly) || node->Is("ZerosLike");
      const Likeness needed = reads_shapes ? Likeness::kSameShape : Likeness::kSameValue;
      for (const Value input : node->inputs) {
        if (input.node == &call && input.port < std::ssize(results) &&
            results[input.port] < needed) {
          return false;
        }
      }
    }
    return true;
  }

  void Redirect(Node& call, const FunctionDef& function, std::vector<Value> inputs) {
    graph_.Rewrite(call, "StatefulPartitionedCall",
                   {{"Tin", Attr::ListOf(FixedTypes(function.signature.inputs))},
                    {"Tout", Attr::ListOf(FixedTypes(function.signature.outputs))},
                    {"f", Attr::Of(FunctionRef{.name = function.signature.name})}},
                   std::move(inputs));
  }

  Graph& graph_;
  const GraphDef& library_;
  std::span<Node* const> nodes_;
  TwinTrial trial_;
};

}  // namespace

bool CallGpuTwins(Graph& graph, const GraphDef& library, std::span<Node* const> nodes,
                  TwinTrial trial) {
  if (library.functions.empty()) return false;
  TwinChooser chooser(graph, library, nodes, trial);
  bool changed = false;
  for (Node* node : nodes) changed = chooser.Turn(*node) || changed;
  return changed;
}

}  // namespace thaw::impl
