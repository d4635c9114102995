#ifndef THAW_GRAPH_AUTODIFF_MIRROR_H_
#define THAW_GRAPH_AUTODIFF_MIRROR_H_

#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/graph.h"

namespace thaw::impl {

// Where a node runs.
struct Region {
  Loop* loop = nullptr;
  Guard guard;
};

// The control flow of the backward pass, which mirrors that of the forward pass.
//
// A conditional needs nothing new: a gradient runs under the guard of its node. A loop gets a
// backward loop, which runs once for each forward iteration, last first. What it needs of an
// iteration, its branch decisions included, is pushed onto a tape there and popped here.
class Mirror {
 public:
  // `anchor` asks for the gradient. The loops within its own are mirrored.
  Mirror(Graph& graph, const Node& anchor);

  const Registry& registry() const { return graph_.registry(); }
  const Region& base() const { return base_; }
  // Where a forward tensor exists, and where its gradient does.
  Region ForwardRegion(const Value& value);
  Region BackwardRegion(const Value& value) { return Reflect(ForwardRegion(value)); }
  // All of a backward loop, and where its results are.
  Region LoopRegion(const Loop& forward);
  Region RegionAround(const Loop& forward);
  // In a backward loop: chooses 1 unless it is at the forward loop's first iteration.
  Node* HasEarlierIteration(const Loop& forward);

  // A forward tensor, for use in its backward region or within that.
  Value Recall(const Value& value);
  // An op of forward tensors that runs in the forward pass, where `user` does.
  Value AddForward(const Value& user, std::string_view op, std::vector<Value> inputs, Attrs attrs);
  // The shape of a forward tensor, or of the variable that it names, recalled.
  Value RecallShape(const Value& value);

  // Attributes for the types and number of the inputs are inferred; unknown ones are dropped.
  Node* Add(const Region& region, std::string_view op, std::vector<Value> inputs, Attrs attrs = {});
  Value Constant(Tensor value);
  // New nodes are named after this forward node.
  void set_subject(const Node& node) { subject_ = &node; }

 private:
  using Key = std::pair<const Node*, int>;

  bool IsMirrored(const Loop* loop) const;
  Guard EntryGuard(const Loop* loop) const;
  Region Reflect(const Region& forward);
  Loop* Reflect(Loop* loop);
  Node* Reflect(Node* selector);

  Graph& graph_;
  const Node& anchor_;
  const Node* subject_;
  Region base_;
  std::map<const Node*, Node*> has_value_;  // For a Merge that may have none: its selector.
  std::map<const Loop*, Loop*> loops_;
  std::map<const Loop*, Node*> has_earlier_;
  std::map<const Node*, Node*> selectors_;
  std::map<Key, Value> recalled_;
  std::map<std::pair<Key, std::string>, Value> measured_;
};

}  // namespace thaw::impl

#endif  // THAW_GRAPH_AUTODIFF_MIRROR_H_
