// The part of a model that is judged, with each node's place in the file.
#ifndef THAW_RUNTIME_DIAGNOSIS_JUDGED_GRAPH_H_
#define THAW_RUNTIME_DIAGNOSIS_JUDGED_GRAPH_H_

#include <deque>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"
#include "graph/model.h"
#include "graph/node_index.h"
#include "graph/request.h"
#include "graph/shape_inference.h"
#include "runtime/diagnosis/finding.h"

namespace thaw::impl {

// A node of the file, in one call of its function.
struct JudgedNode {
  const std::string& op() const { return definition->op; }
  bool is_bound() const { return node != nullptr && node->defect.ok(); }

  const NodeDef* definition = nullptr;
  // Null for a call, which inlining has replaced, and in a function that only an unknown op runs.
  const Node* node = nullptr;
  Attrs attrs;      // With defaults, where it is bound.
  std::string pin;  // Its own, or that of its caller.
  NodePlace place;
  bool is_conditional = false;  // It is in a branch, which a run may not take.
};

// Targets every node of the main graph.
Request WholeGraphRequest(const GraphDef& graph);

class JudgedGraph {
 public:
  // Throws StatusError for a name that `request` has wrong, and for a cycle.
  JudgedGraph(GraphDef source, const Registry& registry, const Request& request);
  JudgedGraph(const JudgedGraph&) = delete;
  JudgedGraph& operator=(const JudgedGraph&) = delete;

  // As given, but a node that reads from one that does not exist has that for its defect.
  const GraphDef& source() const { return source_; }
  const NodeIndex& index() const { return index_; }
  const Request& request() const { return request_; }
  const Graph& graph() const { return graph_; }  // As Extract gives it.
  const GraphFacts& facts() const { return facts_; }

  const std::deque<JudgedNode>& nodes() const { return nodes_; }
  // Null for a name that is not of a judged node.
  const JudgedNode* Find(const std::string& inlined_name) const;

 private:
  const NodeDef* DefinitionOf(const Node& node);
  void AddFunctionsOf(const JudgedNode& caller, int depth);

  GraphDef source_;
  NodeIndex index_;
  Request request_;
  Graph graph_;
  GraphFacts facts_;
  std::map<std::string, NodeIndex> function_indexes_;
  std::set<std::string> walked_functions_;
  std::deque<JudgedNode> nodes_;
  std::unordered_map<std::string, JudgedNode*> by_name_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DIAGNOSIS_JUDGED_GRAPH_H_
