#include "graph/function_library.h"

#include <algorithm>
#include <utility>

namespace thaw::impl {

std::vector<std::string_view> Callees(const NodeDef& node) {
  std::vector<std::string_view> names = {node.op};
  for (const auto& [name, attr] : node.attrs) {
    if (attr.kind() != AttrKind::kFunction || name.starts_with('_')) continue;
    if (!attr.is_list()) {
      names.push_back(attr.get<FunctionRef>().name);
      continue;
    }
    for (const FunctionRef& function : attr.list<FunctionRef>()) names.push_back(function.name);
  }
  return names;
}

StatusOr<const FunctionDef*> FunctionLibrary::Find(std::string_view name) const {
  const auto found = graph_.functions.find(name);
  THAW_REQUIRE(found != graph_.functions.end(), "the graph has no function named '", name, "'");
  return &found->second;
}

std::optional<FunctionRef> FunctionLibrary::DeclaredGradient(const FunctionRef& function) const {
  const auto found = graph_.gradient_functions.find(function.name);
  if (found == graph_.gradient_functions.end()) return std::nullopt;
  return FunctionRef{found->second, function.attrs};
}

const NodeIndex& FunctionLibrary::IndexOf(const FunctionDef& function) {
  return indexes_.try_emplace(&function, function.nodes).first->second;
}

std::vector<const FunctionDef*> FunctionLibrary::FunctionsOf(const NodeDef& node) const {
  std::vector<const FunctionDef*> functions;
  for (std::string_view name : Callees(node)) {
    const auto found = graph_.functions.find(name);
    if (found != graph_.functions.end()) functions.push_back(&found->second);
  }
  return functions;
}

FunctionLibrary::Contents FunctionLibrary::KnownContentsOf(const NodeDef& node) const {
  const OpSchema* op = registry_.FindOp(node.op);
  Contents contents{.traits = op != nullptr ? op->traits : kPure};
  for (const FunctionDef* function : FunctionsOf(node)) contents.Add(contents_.at(function));
  return contents;
}

// Callees first, with an explicit stack. A call back into a function that is open adds nothing.
FunctionLibrary::Contents FunctionLibrary::ContentsOf(const NodeDef& node) {
  std::vector<std::pair<const FunctionDef*, bool>> stack;
  const auto push_callees = [&](const NodeDef& caller) {
    for (const FunctionDef* callee : FunctionsOf(caller)) stack.emplace_back(callee, false);
  };
  push_callees(node);
  while (!stack.empty()) {
    const auto [function, has_visited_callees] = stack.back();
    stack.pop_back();
    if (has_visited_callees) {
      Contents sum{.nodes = std::ssize(function->nodes)};
      for (const NodeDef& inner : function->nodes) sum.Add(KnownContentsOf(inner));
      contents_[function] = sum;
    } else if (contents_.try_emplace(function).second) {
      stack.emplace_back(function, true);
      for (const NodeDef& inner : function->nodes) push_callees(inner);
    }
  }
  return KnownContentsOf(node);
}

void FunctionLibrary::Contents::Add(const Contents& more) {
  traits = traits | more.traits;
  nodes = std::min(nodes + more.nodes, int64_t{1} << 61);
}

}  // namespace thaw::impl
