#include "runtime/drawing/outline.h"

#include <algorithm>
#include <set>

#include "graph/function_library.h"
#include "runtime/diagnosis/examination.h"

namespace thaw::impl {
namespace {

// Calls that each call twice double the graph at every level.
constexpr int kMostDrawnNodes = 500'000;

// In the order of the file.
std::vector<const NodeDef*> NeededNodes(const GraphDef& graph, const Request& request) {
  const NodeIndex index(graph.nodes);
  std::vector<std::string_view> pending(request.fetches.begin(), request.fetches.end());
  pending.insert(pending.end(), request.targets.begin(), request.targets.end());
  std::set<const NodeDef*> reached;
  while (!pending.empty()) {
    const NodeDef* node = index.FindOrNull(TensorName::Parse(pending.back()).node);
    pending.pop_back();
    if (node == nullptr || !reached.insert(node).second) continue;
    pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
  }
  std::vector<const NodeDef*> needed;
  for (const NodeDef& node : graph.nodes) {
    if (IsWholeGraph(request) || reached.contains(&node)) needed.push_back(&node);
  }
  return needed;
}

class Outliner {
 public:
  Outliner(const GraphDef& graph, const Registry& registry) : graph_(graph), registry_(registry) {}

  Drawing Outline(const Request& request) && {
    AddNodes(NeededNodes(graph_, request), "");
    return std::move(drawing_);
  }

 private:
  void Add(DrawnNode node) {
    if (std::ssize(drawing_.nodes) == kMostDrawnNodes) {
      throw StatusError(ResourceExhausted("with its functions the graph has over ", kMostDrawnNodes,
                                          " nodes; draw a part of it, by naming a fetch"));
    }
    if (!calls_.empty()) node.function = calls_.back();
    drawing_.by_name.emplace(node.name, drawing_.nodes.size());
    drawing_.nodes.push_back(std::move(node));
  }

  void AddNodes(const std::vector<const NodeDef*>& nodes, const std::string& prefix) {
    const int first = static_cast<int>(drawing_.nodes.size());
    for (const NodeDef* node : nodes) {
      Add({.name = prefix + node->name, .op = node->op, .attrs = node->attrs, .pin = node->device});
    }
    for (int i = 0; i < std::ssize(nodes); ++i) {
      for (const std::string& input : nodes[i]->inputs) {
        const std::optional<DrawnTensor> tensor = Resolve(input, prefix);
        if (!tensor) continue;
        DrawnNode& node = drawing_.nodes[first + i];
        input.starts_with('^') ? node.controls.push_back(tensor->node)
                               : node.inputs.push_back(*tensor);
      }
    }
    for (int i = 0; i < std::ssize(nodes); ++i) {
      const std::vector<std::string_view> callees = Callees(*nodes[i]);
      for (const std::string_view name : std::set(callees.begin(), callees.end())) {
        const auto function = graph_.functions.find(name);
        if (function == graph_.functions.end() || std::ranges::count(calls_, name) > 0 ||
            std::ssize(calls_) == kDeepestCall) {
          continue;
        }
        calls_.push_back(function->first);
        AddCall(first + i, function->second);
        calls_.pop_back();
      }
    }
  }

  void AddCall(int caller, const FunctionDef& function) {
    const std::string prefix = Cat(drawing_.nodes[caller].name, "/", calls_.back(), "/");
    const std::vector<DrawnTensor> given = drawing_.nodes[caller].inputs;
    const std::vector<ArgSchema>& arguments = function.signature.inputs;
    // The ends match: a branch does not get the predicate, and captured values come last.
    int64_t next = std::ssize(given) - std::ssize(arguments);
    for (const ArgSchema& argument : arguments) {
      DrawnNode node{.name = prefix + argument.name, .op = "_Arg"};
      if (next >= 0) node.inputs = {given[next]};
      ++next;
      Add(std::move(node));
    }
    std::vector<const NodeDef*> nodes;
    nodes.reserve(function.nodes.size());
    for (const NodeDef& node : function.nodes) nodes.push_back(&node);
    AddNodes(nodes, prefix);
    for (const ArgSchema& output : function.signature.outputs) {
      const auto result = function.results.find(output.name);
      if (result == function.results.end()) continue;
      if (const auto tensor = Resolve(result->second, prefix)) {
        drawing_.nodes[caller].results.push_back(*tensor);
      }
    }
  }

  // In a function, "node:argument:index" names an output by its argument.
  std::optional<DrawnTensor> Resolve(std::string_view text, const std::string& prefix) const {
    const TensorName name = TensorName::Parse(text);
    const size_t colon = calls_.empty() ? std::string_view::npos : name.node.find(':');
    DrawnTensor tensor{drawing_.Find(Cat(prefix, name.node.substr(0, colon))),
                       name.port.value_or(0)};
    if (tensor.node < 0) return std::nullopt;
    if (colon != std::string_view::npos) {
      tensor.port += FirstPort(drawing_.nodes[tensor.node], name.node.substr(colon + 1));
    }
    return tensor;
  }

  int FirstPort(const DrawnNode& node, std::string_view argument) const {
    const auto function = graph_.functions.find(node.op);
    const OpSchema* op = function == graph_.functions.end() ? registry_.FindOp(node.op)
                                                            : &function->second.signature;
    if (op == nullptr || op->outputs.size() < 2) return 0;
    const auto find = [&]() -> StatusOr<int> {
      THAW_ASSIGN_OR_RETURN(const OpCall call, BindCall(*op, node.name, node.attrs));
      return call.output_range(argument).first;
    };
    return Catching(find).value_or(0);
  }

  const GraphDef& graph_;
  const Registry& registry_;
  Drawing drawing_;
  std::vector<std::string_view> calls_;  // The functions being added, outermost first.
};

}  // namespace

StatusOr<Drawing> OutlineGraph(const GraphDef& graph, const Registry& registry,
                               const Request& request) {
  return Catching(
      [&]() -> StatusOr<Drawing> { return Outliner(graph, registry).Outline(request); });
}

}  // namespace thaw::impl
