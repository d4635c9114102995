#include "graph/check.h"

#include <map>
#include <set>

#include "graph/foreign_ops.h"

namespace thaw::impl {
namespace {

constexpr size_t kMostBadNodes = 20;

bool HasUnknownOp(const Node& node) { return absl::IsNotFound(node.defect); }

void ListUnknownOps(const Graph& graph, const std::set<std::string>& left_out,
                    std::vector<std::string>& problems) {
  std::map<std::string, std::vector<const Node*>> users;
  for (const Node* node : graph.nodes()) {
    if (HasUnknownOp(*node)) users[node->source_op].push_back(node);
  }
  if (users.empty()) return;
  auto around = TensorsToFeedAround(graph);
  for (const auto& [op, nodes] : users) {
    std::string text = Cat("unknown op ", op, ", needed by ", Describe(*nodes[0]));
    if (nodes.size() > 1) text += Cat(" and ", Count(std::ssize(nodes) - 1, "other node"));
    const std::string why = left_out.contains(op) ? std::string(kLeftOutOfBuild)
                                                  : ExplainUnknownOp(op, graph.registry());
    text += why.empty() ? "." : Cat(". ", why);
    if (!around[op].empty())
      text += Cat(" To go around it, feed '", Join(around[op], "', '"), "'.");
    problems.push_back(std::move(text));
  }
}

// A placeholder that waits for a control may be in a branch not taken: it fails only if it runs.
void ListMissingFeeds(const Graph& graph, std::vector<std::string>& problems) {
  for (const Node* node : graph.nodes()) {
    if (!(node->Is("Placeholder") || node->Is("PlaceholderV2")) || !node->controls.empty())
      continue;
    problems.push_back(Cat("missing feed '", node->name(), ":0': ", node->attrs().Type("dtype"),
                           " ", node->attrs().GetShape("shape")));
  }
}

}  // namespace

std::map<std::string, std::set<std::string>> TensorsToFeedAround(const Graph& graph) {
  std::map<std::string, std::set<std::string>> tensors;
  for (const Node* node : graph.nodes()) {
    if (HasUnknownOp(*node) || node->Is("_Fetch")) continue;
    for (const auto& [producer, port] : node->inputs) {
      if (!HasUnknownOp(*producer) || producer->site != nullptr) continue;
      tensors[producer->source_op].insert(Cat(producer->name(), ":", port));
    }
  }
  return tensors;
}

Status CheckNode(const Node& node) {
  if (!node.defect.ok()) return HasUnknownOp(node) ? OkStatus() : node.defect;
  if (node.Is("_Feed")) {
    THAW_REQUIRE(node.call.output_types[0] != DType::kInvalid,
                 "it is fed, but the graph does not say which dtype it has");
  }
  if (node.Is("Const")) {
    const Tensor& value = node.attrs().GetTensor("value");
    THAW_REQUIRE(value.dtype() == node.attrs().Type("dtype"), "its dtype is ",
                 node.attrs().Type("dtype"), ", but its value is ", value);
  }
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    const Value& input = node.inputs[i];
    const DType wanted = node.call.input_types[i];
    THAW_REQUIRE(input.dtype() == wanted || !input.node->defect.ok() || wanted == DType::kInvalid,
                 "input ", i, " must be ", wanted, ", but '", input.node->name(), ":", input.port,
                 "' is ", input.dtype());
  }
  return OkStatus();
}

Status CheckRunnable(const Graph& graph, const std::set<std::string>& left_out) {
  std::vector<std::string> problems;
  ListUnknownOps(graph, left_out, problems);
  StatusCode code = problems.empty() ? StatusCode::kInvalidArgument : StatusCode::kNotFound;
  ListMissingFeeds(graph, problems);
  size_t bad_nodes = 0;
  for (const Node* node : graph.nodes()) {
    const Status status = CheckNode(*node);
    if (status.ok() || ++bad_nodes > kMostBadNodes) continue;
    if (problems.empty()) code = status.code();
    problems.push_back(Cat(Describe(*node), ": ", MessageOf(status)));
  }
  if (bad_nodes > kMostBadNodes)
    problems.push_back(Cat("and ", bad_nodes - kMostBadNodes, " more"));
  if (problems.empty()) return OkStatus();
  if (problems.size() == 1) return {code, problems[0]};
  return {code, Cat("the graph cannot run:\n  ", Join(problems, "\n  "))};
}

}  // namespace thaw::impl
