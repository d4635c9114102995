#include "runtime/training/exchange_nodes.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "runtime/training/crossings.h"

namespace thaw::impl {
namespace {

// Keras 3 keeps the seed of a dropout in a variable, which all ranks have alike. A constant seed
// may stand for a fixed matrix, and is left alone.
void VarySeedsByRank(Graph& graph) {
  std::vector<bool> follows_state(graph.id_limit());
  for (Node* node : std::vector(graph.nodes())) {
    follows_state[node->id] = node->Is(kReadsState) || node->Is(kWritesState);
    for (int i = 0; i < std::ssize(node->inputs); ++i) {
      Value& input = node->inputs[i];
      if (!follows_state[input.node->id]) continue;
      follows_state[node->id] = true;
      const std::string& arg = node->call.input_arg(i).name;
      if (node->call.op->name.starts_with("Stateless") && (arg == "seed" || arg == "key")) {
        input = graph.AddLike(*node, "_RankSeed", TypeAttr(input.dtype()), {input})->output();
      }
    }
  }
}

// The longest path to each node, by id. Shallow gradients are those of the last layers.
std::vector<int> DepthsOf(const Graph& graph) {
  std::vector<int> depths(graph.id_limit());
  for (const Node* node : graph.nodes()) {
    int& depth = depths[node->id];
    const auto follow = [&](const Node* earlier) {
      depth = std::max(depth, depths[earlier->id] + 1);
    };
    for (const Value& input : node->inputs) follow(input.node);
    for (const Node* control : node->controls) follow(control);
    for (const Condition& test : node->guard) follow(test.selector);
  }
  return depths;
}

// Returns the node that sends.
Node* AddCrossing(Graph& graph, const Crossing& crossing) {
  const Node& source = *crossing.value.node;
  const auto add = [&](std::string_view op, Attrs attrs, std::vector<Value> inputs) {
    Node* node = graph.AddLike(source, op, std::move(attrs), std::move(inputs));
    node->call.name += Cat("/", crossing.value.port, "/", op);
    node->source_op = op;
    node->pin.clear();
    return node->output();
  };
  const auto cast = [&](Value value, DType to) {
    if (value.dtype() == to) return value;
    return add("Cast", {{"SrcT", Attr::Of(value.dtype())}, {"DstT", Attr::Of(to)}}, {value});
  };
  const DType dtype = crossing.value.dtype();
  Value value = cast(crossing.value, kHalves.contains(dtype) ? DType::kFloat : dtype);
  const Attrs type = TypeAttr(value.dtype());
  if (crossing.kind != Crossing::Kind::kIndices) {
    value = add("Mul", type, {value, add("_RankShare", type, {})});
  }
  const Value ticket =
      add(crossing.kind == Crossing::Kind::kMean ? "_SendToSum" : "_SendRows", type, {value});
  const Value result = cast(add("_ReceiveFromRanks", type, {ticket}), dtype);
  for (Node* reader : crossing.readers)
    std::ranges::replace(reader->inputs, crossing.value, result);
  return ticket.node;
}

}  // namespace

StatusOr<std::set<std::string>> AddExchangeNodes(Graph& graph, const Request& request,
                                                 const FeedKinds& feeds) {
  VarySeedsByRank(graph);
  THAW_RETURN_IF_ERROR(graph.Tidy());
  std::set<const Node*> common_feeds;
  std::set<const Node*> scalar_feeds;
  for (size_t i = 0; i < request.feeds.size(); ++i) {
    if (feeds.common.contains(request.feeds[i])) common_feeds.insert(graph.feeds[i]);
    if (feeds.scalars.contains(request.feeds[i])) scalar_feeds.insert(graph.feeds[i]);
  }
  auto [crossings, own_writes] = FindCrossings(graph, common_feeds, scalar_feeds);
  std::set<std::string> names;
  for (const Node* write : own_writes) {
    if (AppliesGradient(*write) || crossings.empty()) {
      return Unimplemented("the ranks cannot share the update of ", Describe(*write),
                           ": it must add to its variable, outside any loop, and in a branch only ",
                           "by a boolean feed or by the gradients. Give --loss without --train-op");
    }
    names.insert(write->name());
  }

  // Every rank sends in this order, and each as soon as it can.
  const std::vector<int> depths = DepthsOf(graph);
  std::ranges::stable_sort(crossings, {},
                           [&](const Crossing& each) { return depths[each.value.node->id]; });
  Node* latest = nullptr;
  for (const Crossing& crossing : crossings) {
    Node* send = AddCrossing(graph, crossing);
    if (latest != nullptr) send->controls.push_back(latest);
    latest = send;
  }
  if (latest != nullptr) graph.targets.insert(graph.targets.begin(), latest);
  THAW_RETURN_IF_ERROR(graph.Tidy());
  return names;
}

}  // namespace thaw::impl
