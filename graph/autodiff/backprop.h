#ifndef THAW_GRAPH_AUTODIFF_BACKPROP_H_
#define THAW_GRAPH_AUTODIFF_BACKPROP_H_

#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "graph/autodiff/activity.h"
#include "graph/autodiff/cotangents.h"
#include "graph/autodiff/mirror.h"
#include "graph/schedule.h"

namespace thaw::impl {

// Returns a structured graph that calls a function, with a feed for each of `arguments` and a
// fetch for each result. Its nodes are named after `name`.
using CallBuilder = std::function<StatusOr<Graph>(
    const std::string& name, const FunctionRef& function, const std::vector<DType>& arguments)>;

// One sweep of reverse-mode differentiation over a structured, tidy graph. It adds nodes and
// changes none. Methods may throw StatusError.
class Backprop {
 public:
  // `anchor` is the node that asks for the gradient.
  Backprop(Graph& graph, const Node& anchor, const Activity& activity, CallBuilder build_call);

  // Without `gradient`, it is all ones.
  void Seed(const Value& y, std::optional<Value> gradient);
  Status Sweep();

  Mirror& mirror() { return mirror_; }
  Cotangents& cotangents() { return cotangents_; }

 private:
  Status SweepItems(const std::vector<ScheduleItem>& items);
  Status SweepLoop(const Loop& loop, const std::vector<ScheduleItem>& body);
  Status SweepNode(Node& node);
  void Pass(const Value& from, const Value& to);
  void SweepMerge(Node& merge);
  void OpenCarry(Node& carry);
  void CloseCarry(Node& carry);
  Status CallDeclaredGradient(Node& node);

  Graph& graph_;
  const Activity& activity_;
  CallBuilder build_call_;
  StatusOr<std::vector<ScheduleItem>> schedule_;
  Mirror mirror_;
  Cotangents cotangents_;
  std::set<const Loop*> loops_on_path_;
  std::map<const Node*, Node*> backward_carries_;
};

}  // namespace thaw::impl

#endif  // THAW_GRAPH_AUTODIFF_BACKPROP_H_
