#include "runtime/restore_saver.h"

#include <algorithm>
#include <optional>

#include "runtime/restore_nodes.h"

namespace thaw::impl {
namespace {

// The graph, or the body of a function in one call of it.
struct SaverScope {
  NodeLookup nodes;
  const FunctionDef* function = nullptr;
  const NodeDef* call = nullptr;
  const SaverScope* caller = nullptr;
};

struct TracedTensor {
  const SaverScope* scope = nullptr;
  const NodeDef* node = nullptr;  // Null where the trail ends in nothing.
  int port = 0;
};

// Follows an input back through Identity nodes and the arguments of functions.
TracedTensor TraceInput(const SaverScope* scope, const NodeDef* node, size_t index) {
  constexpr int kMostSteps = 64;  // A damaged graph may have a cycle.
  for (int step = 0; step < kMostSteps && index < node->inputs.size(); ++step) {
    const std::string& input = node->inputs[index];
    if (scope->function != nullptr && input.find(':') == std::string::npos) {
      const std::vector<ArgSchema>& args = scope->function->signature.inputs;
      const auto arg = std::ranges::find(args, input, &ArgSchema::name);
      if (arg == args.end()) break;
      index = arg - args.begin();
      node = scope->call;
      scope = scope->caller;
      continue;
    }
    node = scope->nodes.Find(input);
    if (node == nullptr) break;
    if (node->op != "Identity") return {scope, node, TensorName::Parse(input).port.value_or(0)};
    index = 0;
  }
  return {};
}

// The element of a constant input that belongs to the output `restored`.
std::optional<std::string> StringFor(const TracedTensor& restored, size_t index) {
  const NodeDef* source = TraceInput(restored.scope, restored.node, index).node;
  if (source == nullptr || source->op != "Const" || !source->attrs.Has("value"))
    return std::nullopt;
  const Tensor& strings = source->attrs.GetTensor("value");
  if (strings.dtype() != DType::kString || restored.port >= strings.size()) return std::nullopt;
  return strings.data<std::string>()[restored.port];
}

std::optional<SaverLayout::Binding> BindingOf(const SaverScope& scope, const NodeDef& assign) {
  const TracedTensor variable = TraceInput(&scope, &assign, 0);
  const TracedTensor value = TraceInput(&scope, &assign, 1);
  if (variable.node == nullptr || value.node == nullptr || !IsVariableNode(*variable.node) ||
      variable.scope->function != nullptr) {
    return std::nullopt;
  }
  const std::string& op = value.node->op;
  if (op != "RestoreV2" && op != "RestoreSlice" && op != "Restore") return std::nullopt;
  const std::optional<std::string> key = StringFor(value, 1);
  const std::optional<std::string> slice = op == "Restore" ? "" : StringFor(value, 2);
  if (!key || !slice) return std::nullopt;
  return SaverLayout::Binding{variable.node, *key, *slice};
}

class SaverReader {
 public:
  SaverReader(const GraphDef& graph, const Registry& registry)
      : graph_(graph), registry_(registry) {}

  void VisitAll(const Saver& saver, const std::string& op) {
    const SaverScope scope{NodeLookup(graph_.nodes)};
    const Request request{{saver.filename_tensor}, {}, {op}};
    for (const NodeDef* node : scope.nodes.NeededBy(request)) Visit(scope, *node);
  }

  void Visit(const SaverScope& scope, const NodeDef& node) {
    if (node.op == "RestoreV2" && node.attrs.Has("dtypes")) AddKeys(scope, node);
    if (IsAssignNode(node)) {
      const NodeDef* target = TraceInput(&scope, &node, 0).node;
      if (target != nullptr && target->op == "Const") return;  // A variable that was frozen.
      const std::optional<SaverLayout::Binding> binding = BindingOf(scope, node);
      if (binding) layout_.bindings.push_back(*binding);
      layout_.does_more |= !binding;
    } else if (node.op == "SaveV2") {
      AddConstants(scope, node);
    } else if (const FunctionDef* function = Callee(node)) {
      VisitCall(scope, node, *function);
    } else if (node.op != "NoOp") {
      const OpSchema* op = registry_.FindOp(node.op);
      const bool holds_function = std::ranges::any_of(
          node.attrs, [](const auto& attr) { return attr.second.kind() == AttrKind::kFunction; });
      layout_.does_more |= op == nullptr || op->Is(kSideEffect) || holds_function;
    }
  }

  const SaverLayout& layout() const { return layout_; }

  const std::map<std::string, Tensor>& constants() const { return constants_; }

 private:
  void AddKeys(const SaverScope& scope, const NodeDef& restore) {
    const std::vector<DType>& dtypes = restore.attrs.Types("dtypes");
    for (int port = 0; port < dtypes.size(); ++port) {
      if (const auto key = StringFor({&scope, &restore, port}, 1))
        layout_.keys[*key] = dtypes[port];
    }
  }

  void AddConstants(const SaverScope& scope, const NodeDef& save) {
    constexpr size_t kFirstTensor = 3;
    for (size_t i = kFirstTensor; i < save.inputs.size() && save.inputs[i][0] != '^'; ++i) {
      const NodeDef* source = TraceInput(&scope, &save, i).node;
      if (source == nullptr || source->op != "Const" || !source->attrs.Has("value")) continue;
      const TracedTensor slot{&scope, &save, static_cast<int>(i - kFirstTensor)};
      const std::optional<std::string> key = StringFor(slot, 1);
      if (key && StringFor(slot, 2) == "") constants_[*key] = source->attrs.GetTensor("value");
    }
  }

  const FunctionDef* Callee(const NodeDef& node) const {
    const bool by_attr = node.op.ends_with("PartitionedCall") && node.attrs.Has("f");
    const auto found = graph_.functions.find(by_attr ? node.attrs.Function("f").name : node.op);
    return found == graph_.functions.end() ? nullptr : &found->second;
  }

  void VisitCall(const SaverScope& caller, const NodeDef& call, const FunctionDef& function) {
    // A saver calls one function, once. Anything more tangled is left to the executor.
    constexpr int kMostCalls = 16;
    if (++calls_ > kMostCalls) {
      layout_.does_more = true;
      return;
    }
    const SaverScope scope{NodeLookup(function.nodes), &function, &call, &caller};
    for (const NodeDef& node : function.nodes) Visit(scope, node);
  }

  const GraphDef& graph_;
  const Registry& registry_;
  SaverLayout layout_;
  std::map<std::string, Tensor> constants_;
  int calls_ = 0;
};

}  // namespace

SaverLayout ReadSaverLayout(const Model& model, const Registry& registry) {
  if (!model.saver) return {};
  SaverReader reader(model.graph, registry);
  reader.VisitAll(*model.saver, model.saver->restore_op);
  return reader.layout();
}

std::map<std::string, Tensor> SavedConstants(const Model& model, const Registry& registry) {
  if (!model.saver) return {};
  SaverReader reader(model.graph, registry);
  reader.VisitAll(*model.saver, model.saver->save_tensor);
  return reader.constants();
}

}  // namespace thaw::impl
