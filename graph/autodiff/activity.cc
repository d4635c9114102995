#include "graph/autodiff/activity.h"

#include <map>

#include "core/gradient.h"

namespace thaw::impl {
namespace {

// An unknown op's outputs have no dtype, and count, so that it is reported.
constexpr DTypeSet kDifferentiable =
    kFloats | kComplexes | DType::kResource | DType::kVariant | DType::kInvalid;

// A function with a declared gradient is differentiated by its arguments, not through its body.
size_t FirstDifferentiatedInput(const Node& node) {
  return node.Is("_DeclaredGradient") ? node.num_outputs() : 0;
}

// These hand a tensor to the node that waits for them, by no data edge.
bool StoresItsInput(const Node& node) { return node.Is("_Push") || node.Is("_Accumulate"); }

bool HasGradient(const Node& node) {
  return node.call.op->gradient != nullptr || PassesGradients(node) || node.Is("Merge") ||
         node.Is("_Carry") || node.Is("_SumHeld") || node.Is("_DeclaredGradient");
}

}  // namespace

bool PassesGradients(const Node& node) {
  const GradientFunction gradient = node.call.op->gradient;
  return gradient == PassGradients ||
         (gradient == nullptr &&
          (node.Is(kForwards) || node.Is(kReadsVariable) || node.Is("_Hold") || node.Is("_Exit")));
}

Activity::Activity(const Graph& graph, const std::vector<Value>& ys, const std::vector<Value>& xs)
    : depends_(graph.id_limit()), on_path_(graph.id_limit()) {
  for (const Value& x : xs) xs_.emplace(x.node, x.port);
  MarkDependents(graph, xs);
  MarkPath(ys);
}

bool Activity::DependsOnX(const Value& value) const {
  return kDifferentiable.contains(value.dtype()) && value.node->id < std::ssize(depends_) &&
         (depends_[value.node->id] || xs_.contains({value.node, value.port}));
}

bool Activity::IsOnPath(const Node& node) const {
  return node.id < std::ssize(on_path_) && on_path_[node.id];
}

void Activity::MarkDependents(const Graph& graph, const std::vector<Value>& xs) {
  std::vector<std::vector<std::pair<Node*, Value>>> readers(graph.id_limit());
  std::map<const Node*, Node*> takers;
  for (Node* node : graph.nodes()) {
    for (size_t i = FirstDifferentiatedInput(*node); i < node->inputs.size(); ++i) {
      readers[node->inputs[i].node->id].emplace_back(node, node->inputs[i]);
    }
    for (const Node* control : node->controls) {
      if (StoresItsInput(*control)) takers[control] = node;
    }
  }
  std::vector<const Node*> pending;
  pending.reserve(xs.size());
  for (const Value& x : xs) pending.push_back(x.node);
  while (!pending.empty()) {
    const Node* source = pending.back();
    pending.pop_back();
    for (auto [reader, input] : readers[source->id]) {
      if (const auto taker = takers.find(reader); taker != takers.end()) reader = taker->second;
      if (depends_[reader->id] || !DependsOnX(input) || reader->call.op->gradient == NoGradient)
        continue;
      depends_[reader->id] = true;
      pending.push_back(reader);
    }
  }
}

void Activity::MarkPath(const std::vector<Value>& ys) {
  std::vector<Value> pending = ys;
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    const Node& node = *value.node;
    if (!DependsOnX(value) || !depends_[node.id] || on_path_[node.id]) continue;
    on_path_[node.id] = true;
    path_.push_back(&node);
    pending.insert(pending.end(), node.inputs.begin() + FirstDifferentiatedInput(node),
                   node.inputs.end());
  }
}

Status Activity::CheckDifferentiable() const {
  std::map<std::string, std::vector<const Node*>> missing;
  for (const Node* node : path_) {
    if (!HasGradient(*node))
      missing[node->defect.ok() ? node->call.op->name : node->source_op].push_back(node);
  }
  if (missing.empty()) return OkStatus();
  std::string text = "these ops on the path have no gradient:";
  for (const auto& [op, nodes] : missing) {
    const bool is_loop_gradient = op == "_Pop" || op == "_Accumulated";
    text +=
        Cat("\n  ", is_loop_gradient ? "the gradient of a loop" : op, ", at ", Describe(*nodes[0]));
    if (nodes.size() > 1) text += Cat(" and ", Count(std::ssize(nodes) - 1, "other node"));
    if (!nodes[0]->defect.ok()) text += Cat(": ", MessageOf(nodes[0]->defect));
  }
  return NotFound(text);
}

}  // namespace thaw::impl
