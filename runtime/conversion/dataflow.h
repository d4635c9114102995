// Follows a value through a graph as its file has it: into loops, branches and functions.
#ifndef THAW_RUNTIME_CONVERSION_DATAFLOW_H_
#define THAW_RUNTIME_CONVERSION_DATAFLOW_H_

#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runtime/restore_nodes.h"

namespace thaw::impl {

// The graph must outlive it.
class Dataflow {
 public:
  struct Use {
    const NodeDef* node = nullptr;
    int input = 0;
  };

  explicit Dataflow(const GraphDef& graph);

  const GraphDef& graph() const { return graph_; }
  // The nodes that compute something from an output, past those that only hand it on.
  std::vector<Use> UsesOf(const NodeDef& node, int port = 0) const;
  // The node that computes an input, within the same function. Null where there is none.
  const NodeDef* SourceOf(const NodeDef& node, int input) const;
  // The value of an input that is a constant of one number.
  std::optional<double> NumberAt(const NodeDef& node, int input) const;

 private:
  // A node's output, or an argument of a function.
  using Output = std::pair<std::string_view, int>;
  struct Body {
    NodeLookup nodes;
    std::multimap<Output, Use> uses;
  };

  void AddBody(const std::vector<NodeDef>& nodes, const FunctionDef* function);
  // The functions that get `use` as an argument, each with the name of that argument.
  std::vector<std::pair<const Body*, Output>> ArgumentsFor(const Use& use) const;

  const GraphDef& graph_;
  std::map<const FunctionDef*, Body> bodies_;  // The graph itself is under null.
  std::unordered_map<const NodeDef*, const Body*> body_of_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_CONVERSION_DATAFLOW_H_
