#ifndef THAW_GRAPH_PASSES_LOOP_EDITOR_H_
#define THAW_GRAPH_PASSES_LOOP_EDITOR_H_

#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace thaw::impl {

// Whether the node is in a loop that one test ends, and runs whenever that lets it go on.
bool RunsOnEveryStep(const Node& node);

// Adds nodes and variables to the loop of such a node, which lends them its name and its pin.
class LoopEditor {
 public:
  LoopEditor(Graph& graph, const Node& like, std::string_view suffix)
      : graph_(graph), like_(like), suffix_(suffix) {}

  Node& AddInside(std::string_view op, Attrs attrs, std::vector<Value> inputs);
  Node& AddOutside(std::string_view op, Attrs attrs, std::vector<Value> inputs);

  // Each needs a SetNext.
  Value AddCarry(Value initial);
  void SetNext(Value carry, Value next);
  Node& AddExit(Value carry);

 private:
  Graph& graph_;
  const Node& like_;
  std::string_view suffix_;
};

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_LOOP_EDITOR_H_
