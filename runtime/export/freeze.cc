#include "runtime/export/freeze.h"

#include <algorithm>
#include <optional>

#include "graph/function_library.h"
#include "runtime/export/freeze_scope.h"
#include "runtime/export/node_names.h"

namespace thaw::impl {
namespace {

bool HasHandle(const Handles& handles) {
  return std::ranges::any_of(handles, [](const Variable* each) { return each != nullptr; });
}

PartialShape ShapeOfValue(const Variable& variable) {
  return variable.is_initialized() ? variable.Read()->shape() : PartialShape();
}

// Gives the entries of a list attribute that stood for handles what `of` says of their variables.
template <typename Of>
void RetypeList(NodeDef& node, std::string_view name, const Handles& handles, const Of& of) {
  using T = decltype(of(*handles[0]));
  const Attr* attr = node.attrs.Find(name);
  if (attr == nullptr || !attr->is_list()) return;
  std::vector<T> list = attr->list<T>();
  for (size_t i = 0; i < std::min(list.size(), handles.size()); ++i) {
    if (handles[i] != nullptr) list[i] = of(*handles[i]);
  }
  node.attrs.Set(name, Attr::ListOf(std::move(list)));
}

void Retype(NodeDef& node, std::string_view name, const Handles& handles) {
  RetypeList(node, name, handles, [](const Variable& variable) { return variable.dtype(); });
}

// False where an argument's type depends on attributes.
bool RetypeArgs(std::vector<ArgSchema>& args, const Handles& handles) {
  if (args.size() != handles.size()) return false;
  for (size_t i = 0; i < args.size(); ++i) {
    if (handles[i] == nullptr) continue;
    if (args[i].dtype != DType::kResource || !args[i].count_attr.empty()) return false;
    args[i].dtype = handles[i]->dtype();
  }
  return true;
}

// One attempt. Its result is of use only if it finds no new variable to keep.
class Freezer {
 public:
  Freezer(const GraphDef& source, const Registry& registry, KeptVariables& kept)
      : source_(source), registry_(registry), kept_(kept), graph_(source) {}

  GraphDef Freeze(const VariablesByNode& variables) {
    FreezeScope scope(source_, registry_, nullptr);
    for (const auto& [node, variable] : variables) {
      if (!kept_.contains(variable)) scope.SetOutputs(node, {variable});
    }
    RewriteScope(scope, graph_.nodes, 0);
    return std::move(graph_);
  }

 private:
  struct Specialized {
    std::string name;
    Handles results;
  };

  // Returns no handles, as the outputs of `node` then carry none.
  Handles Keep(const NodeDef& node, const Handles& handles) {
    for (const Variable* variable : handles) {
      if (variable == nullptr) continue;
      kept_.try_emplace(variable, Cat("node '", node.name, "' (", node.op, ")"));
    }
    return {};
  }

  void RequireSame(const NodeDef& node, Handles a, Handles b) {
    a.resize(std::max(a.size(), b.size()));
    b.resize(a.size());
    for (size_t i = 0; i < a.size(); ++i) {
      if (a[i] != b[i]) Keep(node, {a[i], b[i]});
    }
  }

  // `nodes` start as a copy of the scope's own.
  void RewriteScope(FreezeScope& scope, std::vector<NodeDef>& nodes, int depth) {
    for (const size_t i : scope.Order()) {
      const Handles inputs = scope.InputsOf(scope.nodes()[i]);
      if (!HasHandle(inputs) || scope.RewriteRead(nodes[i], inputs)) continue;
      scope.SetOutputs(nodes[i].name, RewriteNode(nodes[i], inputs, depth));
    }
    for (const NodeDef& node : scope.nodes()) {  // Only now are the back edges known.
      if (node.op != "Merge" && node.op != "RefMerge") continue;
      const Handles inputs = scope.InputsOf(node);
      for (const Variable* input : inputs) RequireSame(node, {inputs[0]}, {input});
    }
    scope.Finish(nodes);
  }

  // Returns what the outputs carry.
  Handles RewriteNode(NodeDef& node, const Handles& inputs, int depth) {
    const auto without = [&](std::string_view prefix) {
      return node.op.substr(node.op.starts_with(prefix) ? prefix.size() : 0);
    };
    const std::string plain = without("Ref");
    if (plain == "Identity" || plain == "Enter" || plain == "Exit" || plain == "NextIteration" ||
        plain == "Switch" || plain == "Merge") {
      const Variable* variable = *std::ranges::find_if(inputs, std::identity());
      node.op = plain;
      node.attrs.Set("T", Attr::Of(variable->dtype()));
      return Handles(plain == "Switch" ? 2 : 1, variable);
    }
    if (node.op == "IdentityN") {
      Retype(node, "T", inputs);
      return inputs;
    }
    const std::string flow = without("Stateless");
    if (flow == "While") return RewriteWhile(node, inputs, depth);
    if (flow == "If" || flow == "Case") return RewriteBranches(node, inputs, depth);
    if (without("Stateful") == "PartitionedCall") {
      Handles results = SpecializeAttr(node, "f", inputs, depth);
      Retype(node, "Tin", inputs);
      Retype(node, "Tout", results);
      return results;
    }
    if (registry_.FindOp(node.op) != nullptr) return Keep(node, inputs);
    const Specialized callee = Specialize(node, node.op, inputs, depth);
    node.op = callee.name;
    return callee.results;
  }

  Handles RewriteWhile(NodeDef& node, const Handles& inputs, int depth) {
    Keep(node, SpecializeAttr(node, "cond", inputs, depth));
    RequireSame(node, inputs, SpecializeAttr(node, "body", inputs, depth));
    Retype(node, "T", inputs);
    RetypeList(node, "output_shapes", inputs, ShapeOfValue);
    return inputs;
  }

  Handles RewriteBranches(NodeDef& node, const Handles& inputs, int depth) {
    const Handles arguments(inputs.begin() + 1, inputs.end());
    Keep(node, {inputs[0]});
    const bool is_case = node.attrs.Has("branches");
    Handles results = SpecializeAttr(node, is_case ? "branches" : "then_branch", arguments, depth);
    if (!is_case) RequireSame(node, results, SpecializeAttr(node, "else_branch", arguments, depth));
    Retype(node, "Tin", arguments);
    Retype(node, "Tout", results);
    RetypeList(node, "output_shapes", results, ShapeOfValue);
    return results;
  }

  // The attribute is one function, or a list of functions that must return the same handles.
  Handles SpecializeAttr(NodeDef& node, std::string_view name, const Handles& arguments,
                         int depth) {
    const Attr* attr = node.attrs.Find(name);
    if (attr == nullptr || attr->kind() != AttrKind::kFunction) return Keep(node, arguments);
    std::vector<FunctionRef> functions =
        attr->is_list() ? attr->list<FunctionRef>() : std::vector{attr->get<FunctionRef>()};
    std::optional<Handles> results;
    for (FunctionRef& function : functions) {
      const Specialized callee = Specialize(node, function.name, arguments, depth);
      function.name = callee.name;
      if (results) RequireSame(node, *results, callee.results);
      results = callee.results;
    }
    node.attrs.Set(name, attr->is_list() ? Attr::ListOf(functions) : Attr::Of(functions[0]));
    return results.value_or(Handles());
  }

  Specialized Specialize(const NodeDef& caller, const std::string& name, const Handles& arguments,
                         int depth) {
    const auto original = source_.functions.find(name);
    if (original == source_.functions.end() || depth > kDeepestCall) {
      return {name, Keep(caller, arguments)};
    }
    const auto known = specialized_.find({name, arguments});
    if (known != specialized_.end()) return known->second;
    FunctionDef function = original->second;
    if (!RetypeArgs(function.signature.inputs, arguments)) return {name, Keep(caller, arguments)};

    FreezeScope scope(source_, registry_, &original->second);
    for (size_t i = 0; i < arguments.size(); ++i) {
      scope.SetOutputs(function.signature.inputs[i].name, {arguments[i]});
    }
    RewriteScope(scope, function.nodes, depth + 1);
    Specialized result{.name = CopyName(name, arguments)};
    for (const ArgSchema& output : function.signature.outputs) {
      std::string& tensor = function.results[output.name];
      result.results.push_back(scope.HandleOf(tensor));
      scope.Rename(tensor);
    }
    if (!RetypeArgs(function.signature.outputs, result.results)) Keep(caller, arguments);
    function.signature.name = result.name;
    graph_.functions[result.name] = std::move(function);
    return specialized_[{name, arguments}] = result;
  }

  // Calls whose variables differ only in their values share one copy.
  std::string CopyName(const std::string& function, const Handles& arguments) {
    std::string key = function;
    for (const Variable* each : arguments) {
      key += each == nullptr ? ";" : Cat(";", each->dtype(), ShapeOfValue(*each));
    }
    std::string& name = copy_names_[key];
    for (int i = 0; name.empty(); ++i) {
      const std::string wanted = Cat(function, "_frozen_", i);
      if (graph_.functions.try_emplace(wanted).second) name = wanted;
    }
    return name;
  }

  const GraphDef& source_;
  const Registry& registry_;
  KeptVariables& kept_;
  GraphDef graph_;
  std::map<std::pair<std::string, Handles>, Specialized> specialized_;
  std::map<std::string, std::string> copy_names_;
};

}  // namespace

StatusOr<KeptVariables> FreezeGraph(GraphDef& graph, const Registry& registry,
                                    const VariablesByNode& variables) {
  KeptVariables kept;
  GraphDef frozen;
  for (size_t before = SIZE_MAX; kept.size() != before;) {
    before = kept.size();
    frozen = Freezer(graph, registry, kept).Freeze(variables);
  }
  std::vector<std::string> unset;
  for (NodeDef& node : frozen.nodes) {
    const auto found = variables.find(node.name);
    if (found == variables.end() || kept.contains(found->second)) continue;
    if (!found->second->is_initialized()) {
      unset.push_back(Cat("'", node.name, "'"));
      continue;
    }
    THAW_ASSIGN_OR_RETURN(const Tensor value, found->second->ReadToHost());
    node.op = "Const";
    node.attrs = ConstAttrs(value);
  }
  if (!unset.empty()) {
    return FailedPrecondition("neither a checkpoint nor an initialiser gives a value to ",
                              Join(unset, ", "));
  }
  graph = std::move(frozen);
  return kept;
}

}  // namespace thaw::impl
