#include "runtime/training/frozen_weights.h"

#include <algorithm>
#include <set>

namespace thaw::impl {
namespace {

bool Mentions(std::string_view name, std::string_view part) {
  return name.find(part) != std::string_view::npos;
}

// One with a control input is inside a loop or a branch, where no variable can be.
bool IsFloatArray(const NodeDef& node) {
  if (node.op != "Const" || !node.defect.ok() || !node.inputs.empty()) return false;
  const Tensor& value = node.attrs.GetTensor("value");
  return kFloats.contains(value.dtype()) && value.rank() > 0 && value.size() > 0;
}

// Freezing leaves the node that read a variable, as an Identity.
bool IsFormerRead(const NodeDef& node) {
  return node.op == "Identity" &&
         (node.name.ends_with("/read") || Mentions(node.name, "ReadVariableOp"));
}

bool IsNamedAsStatistic(const NodeDef& node) {
  return std::ranges::any_of(std::array{"moving_mean", "moving_var", "running_mean", "running_var"},
                             [&](const char* part) { return Mentions(node.name, part); });
}

// The inputs that are a mean or a variance. Unfused batch norm is known by its nodes' names.
std::vector<size_t> StatisticInputs(const NodeDef& node) {
  if (node.op.starts_with("FusedBatchNorm")) return {3, 4};
  if (node.op == "BatchNormWithGlobalNormalization") return {1, 2};
  if (node.name.ends_with("batchnorm/add") || node.name.ends_with("batchnorm/mul_2")) return {0};
  return {};
}

const NodeDef* OriginOf(const NodeLookup& nodes, const NodeDef* node) {
  constexpr int kMostSteps = 16;  // A damaged graph may have a cycle.
  for (int step = 0; step < kMostSteps && node != nullptr; ++step) {
    if (node->op != "Identity" && node->op != "Cast" && node->op != "Reshape" &&
        node->op != "Switch" && node->op != "Enter") {
      break;
    }
    node = nodes.Input(*node, 0);
  }
  return node;
}

}  // namespace

std::vector<const NodeDef*> FrozenWeights(const NodeLookup& nodes,
                                          const std::vector<const NodeDef*>& needed) {
  std::set<const NodeDef*> statistics;
  std::set<const NodeDef*> were_variables;
  for (const NodeDef* node : needed) {
    for (size_t i : StatisticInputs(*node)) {
      statistics.insert(OriginOf(nodes, nodes.Input(*node, i)));
    }
    if (IsFormerRead(*node)) were_variables.insert(OriginOf(nodes, node));
    if (Mentions(node->name, "ReadVariableOp") || node->name.ends_with("/resource")) {
      were_variables.insert(node);
    }
    // An embedding's lookup reads it with no Identity between.
    if (node->op.starts_with("Gather") && Mentions(node->name, "embedding_lookup")) {
      were_variables.insert(OriginOf(nodes, nodes.Input(*node, 0)));
    }
  }
  std::vector<const NodeDef*> weights;
  std::ranges::copy_if(needed, std::back_inserter(weights), [&](const NodeDef* node) {
    return IsFloatArray(*node) && !statistics.contains(node) && !IsNamedAsStatistic(*node);
  });
  const auto was_variable = [&](const NodeDef* node) { return were_variables.contains(node); };
  if (std::ranges::any_of(weights, was_variable)) std::erase_if(weights, std::not_fn(was_variable));
  return weights;
}

}  // namespace thaw::impl
