#include "runtime/training/step_graph.h"

#include <algorithm>

#include "graph/node_index.h"
#include "graph/shape_inference.h"
#include "runtime/restore_nodes.h"

namespace thaw::impl {
namespace {

std::string WithFirstPort(std::string_view tensor) {
  return TensorName::Parse(tensor).port ? std::string(tensor) : Cat(tensor, ":0");
}

bool IsPlaceholder(const NodeDef* node) {
  return node->op == "Placeholder" || node->op == "PlaceholderV2";
}

// Any tensor may be fed, and no gradient must then flow on to the nodes that would have made it.
void StopGradientsAtFeeds(GraphDef& graph, const Registry& registry,
                          std::vector<std::string> feeds) {
  std::erase_if(feeds, [nodes = NodeLookup(graph.nodes)](const std::string& feed) {
    const NodeDef* node = nodes.Find(feed);
    return node == nullptr || node->inputs.empty();
  });
  if (feeds.empty()) return;
  const std::vector<TensorType> types = InferTypes(graph, registry, feeds);
  const size_t own_nodes = graph.nodes.size();
  std::map<std::string, std::string> stops;
  for (size_t i = 0; i < feeds.size(); ++i) {
    if (!kFloats.contains(types[i].dtype)) continue;
    stops[feeds[i]] = NodeWriter(graph).Add("StopGradient", {feeds[i]}, types[i].dtype);
  }
  for (NodeDef& node : std::span(graph.nodes).first(own_nodes)) {
    for (std::string& input : node.inputs) {
      if (const auto stop = stops.find(WithFirstPort(input)); stop != stops.end()) {
        input = stop->second;
      }
    }
  }
}

// Leaves out those that belong to a part of the graph which the data does not feed.
std::vector<std::string> RunnableUpdateOps(const Model& model,
                                           const std::vector<std::string>& feeds) {
  const NodeLookup nodes(model.graph.nodes);
  const auto is_runnable = [&](const std::vector<std::string>& targets) {
    return std::ranges::none_of(nodes.NeededBy({.feeds = feeds, .targets = targets}),
                                IsPlaceholder);
  };
  std::vector<std::string> ops = model.update_ops;
  std::erase_if(ops, [&](const std::string& op) { return nodes.Find(op) == nullptr; });
  if (!is_runnable(ops))
    std::erase_if(ops, [&](const std::string& op) { return !is_runnable({op}); });
  return ops;
}

// A graph may schedule things by it, and its owner expects a checkpoint to record it.
void CountGlobalStep(GraphDef& graph, const std::string& gate, std::vector<std::string>& targets) {
  const auto found = std::ranges::find(graph.nodes, "global_step", &NodeDef::name);
  if (found == graph.nodes.end() || !IsVariableNode(*found) || !found->defect.ok()) return;
  const DType dtype = found->attrs.Type("dtype");
  const bool is_resource = found->op == "VarHandleOp";
  if (!kIndices.contains(dtype)) return;
  NodeWriter writer(graph);
  targets.push_back(writer.Add(is_resource ? "AssignAddVariableOp" : "AssignAdd",
                               {"global_step", writer.Scalar(1, dtype), "^" + gate},
                               {{is_resource ? "dtype" : "T", Attr::Of(dtype)}}));
}

StatusOr<std::vector<WeightGradient>> Differentiate(GraphDef& graph, const Registry& registry,
                                                    const std::vector<Weight>& weights,
                                                    StepGraph& step) {
  std::vector<std::string> xs;
  xs.reserve(weights.size());
  for (const Weight& weight : weights) xs.push_back(weight.node + ":0");
  THAW_ASSIGN_OR_RETURN(const auto found,
                        AddGradients(graph, registry, {step.loss}, xs, GradientForm::kKeepSparse));
  std::vector<WeightGradient> gradients;
  for (size_t i = 0; i < weights.size(); ++i) {
    const std::optional<GradientTensors>& gradient = found[i];
    (gradient ? step.trained : step.without_gradient).push_back(weights[i].node);
    if (gradient) gradients.push_back({weights[i], *gradient});
  }
  THAW_REQUIRE(!gradients.empty(), "no gradient flows from '", step.loss, "' to any weight");
  return gradients;
}

// Gradients, then clipping, then the update. Returns the node that runs it all.
StatusOr<std::string> AddOwnUpdate(GraphDef& graph, const Registry& registry,
                                   const TrainingOptions& options,
                                   const std::vector<Weight>& weights,
                                   std::vector<std::string> update_ops, StepGraph& step) {
  THAW_ASSIGN_OR_RETURN(auto gradients, Differentiate(graph, registry, weights, step));

  NodeWriter writer(graph);
  if (options.has_other_ranks) SumRepeatedRows(writer, gradients);
  if (options.clip_norm) ClipByGlobalNorm(writer, *options.clip_norm, gradients);

  // All of these must read the weights as they were before the step.
  std::vector<std::string> readers = std::move(update_ops);
  readers.push_back(step.loss);
  for (const WeightGradient& each : gradients) readers.push_back(each.gradient.values);
  const std::string gate = writer.Group(readers);
  THAW_ASSIGN_OR_RETURN(const UpdateRule* rule, FindUpdateRule(options.optimizer));
  THAW_ASSIGN_OR_RETURN(UpdateNodes update,
                        AddUpdate(writer, *rule, options.learning_rate.value_or(rule->default_rate),
                                  gradients, step.step_feed, gate));
  step.slots = std::move(update.slots);
  CountGlobalStep(graph, gate, update.targets);
  return writer.Group(update.targets);
}

Status CheckLoss(const Model& model, const Registry& registry, const std::string& loss) {
  const Status found = NodeIndex(model.graph.nodes).Find(TensorName::Parse(loss).node).status();
  THAW_RETURN_IF_ERROR(WithContext(found, "cannot find the loss"));
  const DType dtype = InferTypes(model.graph, registry, {&loss, 1})[0].dtype;
  THAW_REQUIRE(dtype == DType::kInvalid || kFloats.contains(dtype), "the loss '", loss, "' is ",
               dtype, ", but must be a float");
  return OkStatus();
}

}  // namespace

StatusOr<StepGraph> BuildStepGraph(Model model, const Registry& registry,
                                   const TrainingOptions& options,
                                   const std::vector<std::string>& feeds) {
  StepGraph step;
  if (!options.loss.empty()) {
    step.loss = TensorNamed(model, options.loss);
    THAW_RETURN_IF_ERROR(CheckLoss(model, registry, step.loss));
  }
  ChosenWeights chosen;
  if (options.train_op.empty()) {
    THAW_ASSIGN_OR_RETURN(
        chosen, ChooseWeights(model, {feeds, {step.loss}}, options.only, options.unfreeze));
    step.unfrozen = std::move(chosen.unfrozen);
    StopGradientsAtFeeds(model.graph, registry, feeds);
  }
  step.model = std::make_shared<SharedModel>(std::make_shared<const Model>(std::move(model)));
  const auto add_step = [&](GraphDef& graph) -> StatusOr<std::string> {
    step.step_feed =
        NodeWriter(graph).AddNamed("step", "Placeholder", {}, {{"dtype", Attr::Of(DType::kInt64)}});
    if (!options.train_op.empty()) return options.train_op;
    return AddOwnUpdate(graph, registry, options, chosen.weights,
                        RunnableUpdateOps(step.model->first(), feeds), step);
  };
  THAW_ASSIGN_OR_RETURN(step.target, step.model->Grow(add_step));
  return step;
}

std::string TensorNamed(const Model& model, const std::string& name) {
  auto signature = model.signatures.find("serving_default");
  if (model.signatures.size() == 1) signature = model.signatures.begin();
  const std::vector<NodeDef>& nodes = model.graph.nodes;
  if (signature != model.signatures.end() &&
      std::ranges::find(nodes, name, &NodeDef::name) == nodes.end()) {
    for (const auto* keys : {&signature->second.inputs, &signature->second.outputs}) {
      const auto found = keys->find(name);
      if (found != keys->end()) return WithFirstPort(found->second.tensor);
    }
  }
  return WithFirstPort(name);
}

}  // namespace thaw::impl
