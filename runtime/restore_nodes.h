// What restoring and initialising both need to know of a graph and its variables.
#ifndef THAW_RUNTIME_RESTORE_NODES_H_
#define THAW_RUNTIME_RESTORE_NODES_H_

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/variable.h"
#include "runtime/session.h"

namespace thaw::impl {

// The nodes of a graph or of a function, which must outlive it, by name.
class NodeLookup {
 public:
  explicit NodeLookup(const std::vector<NodeDef>& nodes);

  // Takes a node, a control input or a tensor. Null where there is no such node.
  const NodeDef* Find(std::string_view name) const;
  const NodeDef* Input(const NodeDef& node, size_t index) const;

  // The nodes that a request reaches, short of its feeds.
  std::vector<const NodeDef*> NeededBy(const Request& request) const;

 private:
  std::unordered_map<std::string_view, const NodeDef*> nodes_;
};

bool IsVariableNode(const NodeDef& node);
bool IsAssignNode(const NodeDef& node);
bool IsTableNode(const NodeDef& node);
bool IsFixedTable(const NodeDef& node);
// After the name of a table, that of the node which fills it in an exported graph.
inline constexpr std::string_view kTableInitializerSuffix = "/exported_contents";
// What nodes that mean one variable, or one table, have in common.
std::string_view SharedNameOf(const NodeDef& node);

// The session's variable for each of `nodes`.
StatusOr<std::vector<std::shared_ptr<Variable>>> VariablesOf(
    Session& session, const std::vector<const NodeDef*>& nodes);

// Runs `targets` with the paths of the model's assets fed, and with `feeds` of one string each.
Status RunWithAssets(Session& session, std::vector<std::string> targets,
                     std::vector<Asset> feeds = {});

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_RESTORE_NODES_H_
