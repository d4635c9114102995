#include "graph/function_library.h"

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

OpTraits FunctionLibrary::TraitsOf(const NodeDef& node, int depth) {
  const OpSchema* op = registry_.FindOp(node.op);
  OpTraits traits = op != nullptr ? op->traits : kPure;
  for (std::string_view name : Callees(node)) {
    const auto found = graph_.functions.find(name);
    if (found == graph_.functions.end() || depth > kDeepestCall) continue;
    const auto [entry, is_new] = traits_.try_emplace(&found->second, kPure);
    if (is_new) {
      for (const NodeDef& inner : found->second.nodes) {
        entry->second = entry->second | TraitsOf(inner, depth + 1);
      }
    }
    traits = traits | entry->second;
  }
  return traits;
}

}  // namespace thaw::impl
