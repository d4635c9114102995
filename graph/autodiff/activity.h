#ifndef THAW_GRAPH_AUTODIFF_ACTIVITY_H_
#define THAW_GRAPH_AUTODIFF_ACTIVITY_H_

#include <set>
#include <utility>
#include <vector>

#include "graph/graph.h"

namespace thaw::impl {

// The part of a structured graph that a gradient flows through: from `xs` to `ys`, along
// tensors that can have one.
class Activity {
 public:
  Activity(const Graph& graph, const std::vector<Value>& ys, const std::vector<Value>& xs);

  bool DependsOnX(const Value& value) const;
  // True where the gradient of some input of the node is needed.
  bool IsOnPath(const Node& node) const;
  const std::vector<const Node*>& path() const { return path_; }

  // An error that lists every op on the path that has no gradient.
  Status CheckDifferentiable() const;

 private:
  void MarkDependents(const Graph& graph, const std::vector<Value>& xs);
  void MarkPath(const std::vector<Value>& ys);

  std::set<std::pair<const Node*, int>> xs_;
  std::vector<bool> depends_;  // By node id.
  std::vector<bool> on_path_;
  std::vector<const Node*> path_;
};

// True where the node's outputs simply hand their gradients to its inputs.
bool PassesGradients(const Node& node);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_AUTODIFF_ACTIVITY_H_
