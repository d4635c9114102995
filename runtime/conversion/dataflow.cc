#include "runtime/conversion/dataflow.h"

#include <charconv>
#include <set>

#include "core/convert.h"

namespace thaw::impl {
namespace {

bool HandsOnInput(const NodeDef& node) {
  static const std::set<std::string_view> ops = {"Identity", "ReadVariableOp", "Enter", "RefEnter",
                                                 "Switch",   "RefSwitch",      "Cast"};
  return ops.contains(node.op);
}

// "node:2", and in a function "node:output:2".
std::pair<std::string_view, int> OutputNamed(std::string_view input) {
  int port = 0;
  const size_t colon = input.rfind(':');
  if (colon != std::string_view::npos) {
    std::from_chars(input.data() + colon + 1, input.data() + input.size(), port);
  }
  return {input.substr(0, input.find(':')), port};
}

}  // namespace

Dataflow::Dataflow(const GraphDef& graph) : graph_(graph) {
  AddBody(graph.nodes, nullptr);
  for (const auto& [name, function] : graph.functions) AddBody(function.nodes, &function);
}

void Dataflow::AddBody(const std::vector<NodeDef>& nodes, const FunctionDef* function) {
  Body& body = bodies_.emplace(function, Body{NodeLookup(nodes)}).first->second;
  for (const NodeDef& node : nodes) {
    body_of_[&node] = &body;
    for (int i = 0; i < node.inputs.size(); ++i) {
      body.uses.emplace(OutputNamed(node.inputs[i]), Use{&node, i});
    }
  }
}

std::vector<std::pair<const Dataflow::Body*, Dataflow::Output>> Dataflow::ArgumentsFor(
    const Use& use) const {
  std::vector<std::pair<const Body*, Output>> arguments;
  const auto add = [&](std::string_view name, int index) {
    const auto found = graph_.functions.find(name);
    if (found == graph_.functions.end()) return;
    const std::vector<ArgSchema>& inputs = found->second.signature.inputs;
    if (index < 0 || index >= inputs.size()) return;
    arguments.emplace_back(&bodies_.at(&found->second), Output{inputs[index].name, 0});
  };
  add(use.node->op, use.input);
  const int selectors = use.node->op.ends_with("If") ? 1 : 0;
  for (const auto& [name, attr] : use.node->attrs) {
    if (attr.kind() != AttrKind::kFunction || attr.is_list()) continue;
    add(attr.get<FunctionRef>().name, use.input - selectors);
  }
  return arguments;
}

std::vector<Dataflow::Use> Dataflow::UsesOf(const NodeDef& node, int port) const {
  std::vector<Use> uses;
  std::vector<std::pair<const Body*, Output>> pending = {{body_of_.at(&node), {node.name, port}}};
  std::set<std::pair<const Body*, Output>> seen;
  for (size_t done = 0; done < pending.size(); ++done) {
    if (!seen.insert(pending[done]).second) continue;
    const Body* body = pending[done].first;
    for (auto [at, end] = body->uses.equal_range(pending[done].second); at != end; ++at) {
      const Use& use = at->second;
      const auto arguments = ArgumentsFor(use);
      pending.insert(pending.end(), arguments.begin(), arguments.end());
      if (HandsOnInput(*use.node) && use.input == 0) {
        for (const int output : {0, 1}) pending.emplace_back(body, Output{use.node->name, output});
      } else if (arguments.empty()) {
        uses.push_back(use);
      }
    }
  }
  return uses;
}

const NodeDef* Dataflow::SourceOf(const NodeDef& node, int input) const {
  constexpr int kMostSteps = 64;  // A damaged graph may have a cycle.
  const NodeLookup& nodes = body_of_.at(&node)->nodes;
  const NodeDef* source = nodes.Input(node, input);
  for (int step = 0; step < kMostSteps && source != nullptr && HandsOnInput(*source); ++step) {
    source = nodes.Input(*source, 0);
  }
  return source;
}

std::optional<double> Dataflow::NumberAt(const NodeDef& node, int input) const {
  const NodeDef* source = SourceOf(node, input);
  if (source == nullptr || source->op != "Const" || !source->attrs.Has("value"))
    return std::nullopt;
  const Tensor& value = source->attrs.GetTensor("value");
  if (value.size() != 1 || !kReals.contains(value.dtype())) return std::nullopt;
  return RealAt(value);
}

}  // namespace thaw::impl
