#include "runtime/diagnosis/judged_graph.h"

#include <algorithm>
#include <unordered_set>

#include "graph/extract.h"
#include "graph/function_library.h"

namespace thaw::impl {
namespace {

// So that one broken edge does not hide the graph's other problems.
GraphDef WithoutDanglingInputs(GraphDef graph) {
  std::unordered_set<std::string_view> names;
  for (const NodeDef& node : graph.nodes) names.insert(node.name);
  for (NodeDef& node : graph.nodes) {
    std::erase_if(node.inputs, [&](const std::string& input) {
      if (names.contains(TensorName::Parse(input).node)) return false;
      node.defect = DataLoss("it reads '", input, "', and the graph has no such node");
      return true;
    });
  }
  return graph;
}

Graph ExtractOrThrow(const GraphDef& source, const NodeIndex& index, const Registry& registry,
                     const Request& request) {
  StatusOr<Graph> graph = Extract(source, index, registry, request);
  ThrowIfFailed(graph.status());
  return *std::move(graph);
}

std::string LocalName(std::string_view name, const CallSite* site) {
  const std::string scope = site == nullptr ? "" : Cat(site->caller, "/", site->function, "/");
  return std::string(name.starts_with(scope) ? name.substr(scope.size()) : name);
}

std::vector<std::string> PathTo(const CallSite* site) {
  std::vector<std::string> path;
  for (; site != nullptr; site = site->outer.get()) {
    path.push_back(site->function);
    // A call by name is usually named after its function.
    std::string caller = LocalName(site->caller, site->outer.get());
    if (caller != site->function) path.push_back(std::move(caller));
  }
  std::ranges::reverse(path);
  return path;
}

// The loops and branches around a node's outputs. Structuring the graph would tell more, but
// refuses many of the graphs that need a diagnosis.
struct Surroundings {
  std::vector<std::string> loops;
  int branches = 0;
};

bool IsFlowOp(const Node& node, std::string_view op) {
  return node.Is(op) || node.Is(Cat("Ref", op));
}

bool StartsBranch(const Node& node) {
  if (node.Is("_Switch")) return !node.source_op.ends_with("While");
  return IsFlowOp(node, "Switch") && !node.inputs[1].node->Is("LoopCond");
}

Surroundings SurroundingsOf(const Node& node, const std::vector<Surroundings>& known) {
  std::vector<const Node*> sources(node.controls.begin(), node.controls.end());
  for (const Value& input : node.inputs) sources.push_back(input.node);
  const bool closes_loop = std::erase_if(sources, [](const Node* source) {
                             return IsFlowOp(*source, "NextIteration");
                           }) > 0;
  if (sources.empty()) return {};
  Surroundings around = known[sources[0]->id];
  const bool takes_outermost = node.Is("ControlTrigger");
  for (const Node* source : sources) {
    const Surroundings& other = known[source->id];
    if ((other.loops.size() < around.loops.size()) == takes_outermost) around.loops = other.loops;
    if ((other.branches < around.branches) == takes_outermost) around.branches = other.branches;
  }
  if (!node.Is(kHandledByExecutor)) return around;
  if (IsFlowOp(node, "Enter")) {
    around.loops.push_back(LocalName(node.attrs().String("frame_name"), node.site.get()));
  }
  if (IsFlowOp(node, "Exit") && !around.loops.empty()) around.loops.pop_back();
  if (StartsBranch(node)) ++around.branches;
  if (IsFlowOp(node, "Merge") && !closes_loop && around.branches > 0) --around.branches;
  return around;
}

}  // namespace

Request WholeGraphRequest(const GraphDef& graph) {
  Request request;
  for (const NodeDef& node : graph.nodes) request.targets.push_back(node.name);
  return request;
}

JudgedGraph::JudgedGraph(GraphDef source, const Registry& registry, const Request& request)
    : source_(WithoutDanglingInputs(std::move(source))),
      index_(source_.nodes),
      request_(request),
      graph_(ExtractOrThrow(source_, index_, registry, request)),
      facts_(InferFacts(graph_)) {
  std::vector<Surroundings> around(graph_.id_limit());
  for (const Node* node : graph_.nodes()) {
    around[node->id] = SurroundingsOf(*node, around);
    const NodeDef* definition = DefinitionOf(*node);
    if (definition == nullptr || by_name_.contains(node->name())) continue;
    const bool is_original = node->Is(node->source_op) || !node->defect.ok();
    by_name_[node->name()] = &nodes_.emplace_back(
        JudgedNode{.definition = definition,
                   .node = is_original ? node : nullptr,
                   .attrs = is_original ? node->attrs() : definition->attrs,
                   .pin = node->pin,
                   .place = {.name = definition->name,
                             .op = definition->op,
                             .function = node->site == nullptr ? "" : node->site->function,
                             .path = PathTo(node->site.get()),
                             .loops = around[node->id].loops,
                             .inlined_name = node->name()},
                   .is_conditional = around[node->id].branches > 0});
    if (registry.FindOp(definition->op) == nullptr && is_original) AddFunctionsOf(nodes_.back(), 0);
  }
}

const JudgedNode* JudgedGraph::Find(const std::string& inlined_name) const {
  const auto found = by_name_.find(inlined_name);
  return found == by_name_.end() ? nullptr : found->second;
}

// The nodes that inlining adds have the name and the source op of their call.
const NodeDef* JudgedGraph::DefinitionOf(const Node& node) {
  if (node.Is("_Feed") || node.Is("_Fetch") || node.Is("_Hold")) return nullptr;
  const NodeIndex* index = &index_;
  if (node.site != nullptr) {
    const std::string& function = node.site->function;
    index = &function_indexes_.try_emplace(function, source_.functions.at(function).nodes)
                 .first->second;
  }
  const NodeDef* definition = index->FindOrNull(LocalName(node.name(), node.site.get()));
  return definition != nullptr && definition->op == node.source_op ? definition : nullptr;
}

// Such as the function that a dataset maps: another runtime needs its kernels too.
void JudgedGraph::AddFunctionsOf(const JudgedNode& caller, int depth) {
  for (const std::string_view name : Callees(*caller.definition)) {
    const auto function = source_.functions.find(name);
    if (function == source_.functions.end() || depth > kDeepestCall) continue;
    if (!walked_functions_.insert(function->first).second) continue;
    for (const NodeDef& definition : function->second.nodes) {
      NodePlace place = caller.place;
      place.path.insert(place.path.end(), {caller.place.name, function->first});
      place.name = definition.name;
      place.op = definition.op;
      place.function = function->first;
      place.inlined_name += Cat("/", function->first, "/", definition.name);
      JudgedNode& node = nodes_.emplace_back(
          JudgedNode{&definition, nullptr, definition.attrs, definition.device, std::move(place)});
      by_name_[node.place.inlined_name] = &node;
      AddFunctionsOf(node, depth + 1);
    }
  }
}

}  // namespace thaw::impl
