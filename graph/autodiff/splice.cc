#include "graph/autodiff/splice.h"

#include <map>

#include "graph/guard.h"

namespace thaw::impl {
namespace {

Loop* CopyLoop(const Loop* loop, Graph& graph, std::map<const Loop*, Loop*>& copies) {
  if (!copies.contains(loop))
    copies[loop] = graph.AddLoop(loop->name, CopyLoop(loop->parent, graph, copies));
  return copies[loop];
}

}  // namespace

std::vector<Value> Splice(const Graph& part, const std::vector<Value>& arguments, Graph& graph,
                          const Region& region) {
  std::map<const Loop*, Loop*> loops = {{nullptr, region.loop}};
  std::vector<Node*> copies(part.id_limit());
  for (const Node* node : part.nodes()) {
    Node* copy = copies[node->id] = graph.Add(node->call);
    copy->source_op = node->source_op;
    copy->site = node->site;
    copy->pin = node->pin;
    copy->loop = CopyLoop(node->loop, graph, loops);
    if (node->Is("_Repeat")) copy->loop->repeat = copy;
    copy->guard = region.guard;
    for (const Condition& test : node->guard) {
      copy->guard = Conjoin(copy->guard, {{copies[test.selector->id], test.choice}});
    }
  }
  for (const Node* node : part.nodes()) {
    Node& copy = *copies[node->id];
    for (const Value& input : node->inputs)
      copy.inputs.push_back(copies[input.node->id]->output(input.port));
    for (const Node* control : node->controls) copy.controls.push_back(copies[control->id]);
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    graph.Rewrite(*copies[part.feeds[i]->id], "Identity", TypeAttr(arguments[i].dtype()),
                  {arguments[i]});
  }
  std::vector<Value> results;
  for (const Node* fetch : part.fetches) results.push_back(copies[fetch->id]->inputs[0]);
  return results;
}

}  // namespace thaw::impl
