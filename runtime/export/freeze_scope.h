// Follows the handles of variables through the main graph, or through one call of a function.
#ifndef THAW_RUNTIME_EXPORT_FREEZE_SCOPE_H_
#define THAW_RUNTIME_EXPORT_FREEZE_SCOPE_H_

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/registry.h"
#include "core/variable.h"
#include "runtime/export/node_names.h"
#include "runtime/restore_nodes.h"

namespace thaw::impl {

// For each of some tensors, the variable whose handle or reference it carries, or null.
using Handles = std::vector<const Variable*>;

class FreezeScope {
 public:
  // `function` is null for the main graph.
  FreezeScope(const GraphDef& graph, const Registry& registry, const FunctionDef* function);

  const std::vector<NodeDef>& nodes() const { return nodes_; }
  // Indices of the nodes, each after its inputs, back edges aside.
  std::vector<size_t> Order() const;

  // `name` is a node or an argument.
  void SetOutputs(const std::string& name, Handles handles) { outputs_[name] = std::move(handles); }
  const Variable* HandleOf(std::string_view tensor) const;
  // Leaves out a reference where the node takes only its value.
  Handles InputsOf(const NodeDef& node) const;

  // Makes a node that only reads a resource variable take its value. False for any other node.
  bool RewriteRead(NodeDef& node, const Handles& inputs);
  // Follows a change in the name of an output.
  void Rename(std::string& tensor) const;
  // Renames all inputs, and adds the nodes that the reads need.
  void Finish(std::vector<NodeDef>& nodes) const;

 private:
  const OpSchema* SchemaOf(const NodeDef& node) const;
  bool TakesValue(const NodeDef& node, int input) const;
  void AddGatherAxis(NodeDef& gather, int64_t axis);

  const GraphDef& graph_;
  const Registry& registry_;
  const bool is_function_;
  const std::vector<NodeDef>& nodes_;
  const NodeLookup lookup_;
  NodeNames names_;
  std::map<std::string, Handles, std::less<>> outputs_;
  std::set<std::string, std::less<>> reads_;
  std::vector<NodeDef> added_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_EXPORT_FREEZE_SCOPE_H_
