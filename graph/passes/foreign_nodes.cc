#include "graph/passes/foreign_nodes.h"

#include <algorithm>

namespace thaw::impl {
namespace {

bool HasForeignKernel(const Node& node, const Registry& registry) {
  const std::string& op = node.call.op->name;
  const auto is_foreign = [](const KernelDef* kernel) {
    return kernel != nullptr && !kernel->source.empty();
  };
  return std::ranges::any_of(registry.KernelsOf(op), is_foreign) &&
         (is_foreign(registry.FindKernel(op, kCpu, node.attrs()).kernel) ||
          is_foreign(registry.FindKernel(op, kGpu, node.attrs()).kernel));
}

}  // namespace

ForeignNodeDisguise::ForeignNodeDisguise(Graph& graph) {
  for (Node* node : graph.nodes()) {
    const OpSchema* op = node->call.op;
    if (!op->source.empty() || !HasForeignKernel(*node, graph.registry())) continue;
    OpSchema& disguise = disguises_.try_emplace(op, *op).first->second;
    disguise.name = op->name + " of a plugin";
    disguise.traits = static_cast<OpTraits>(op->traits & (kReadsState | kWritesState));
    true_ops_[node] = std::exchange(node->call.op, &disguise);
  }
}

ForeignNodeDisguise::~ForeignNodeDisguise() {
  for (const auto& [node, op] : true_ops_) {
    if (node->call.op == &disguises_.at(op)) node->call.op = op;
  }
}

}  // namespace thaw::impl
