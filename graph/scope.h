// Copies nodes of a file into a Graph, binding each to its op.
#ifndef THAW_GRAPH_SCOPE_H_
#define THAW_GRAPH_SCOPE_H_

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graph/graph.h"
#include "graph/model.h"
#include "graph/node_index.h"

namespace thaw::impl {

// The main graph, or one call of a function. Only what is asked for is copied, with
// all that it depends on. A node that cannot be bound becomes `_Unusable`, and is
// reported only if it is still needed once every call is inlined.
class Scope {
 public:
  // What sets one call of a function apart.
  struct Instance {
    std::shared_ptr<const CallSite> site;
    Attrs attrs;      // For the placeholders in the body.
    std::string pin;  // For the nodes that have none.
  };

  Scope(Graph& graph, const GraphDef& library, const NodeIndex& index, Instance instance = {});

  // Makes a tensor of the main graph, or one of a function's arguments, stand for `value`.
  void Substitute(std::string_view name, int port, Value value);

  // These two may return a node whose inputs are not yet connected.
  StatusOr<Value> Output(std::string_view tensor);
  StatusOr<Node*> Control(std::string_view name);
  // Connects every node so far, and those that this brings in.
  Status Connect();

  const std::vector<Node*>& nodes() const { return nodes_; }
  // Null where nothing has asked for it.
  Node* CopyOf(const NodeDef& definition) const;

  // The call that `definition` makes here, without adding a node.
  StatusOr<OpCall> Bind(const NodeDef& definition) const;

 private:
  const Value* FindSubstitute(std::string_view name, int port) const;
  StatusOr<Node*> NodeNamed(std::string_view name);
  Status ConnectInputs(const NodeDef& definition, Node& node);

  Graph& graph_;
  const GraphDef& library_;
  const NodeIndex& index_;
  Instance instance_;
  std::string prefix_;
  std::map<std::pair<std::string_view, int>, Value> substitutes_;
  std::unordered_map<const NodeDef*, Node*> copies_;
  std::vector<std::pair<const NodeDef*, Node*>> unconnected_;
  std::vector<Node*> nodes_;
};

// Keeps the node's name, edges and output types, but running it is now the error `defect`.
void MarkUnusable(Graph& graph, Node& node, Status defect);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_SCOPE_H_
