#include "runtime/compiler.h"

#include <utility>

#include "core/mapped_tensors.h"
#include "core/subnormals.h"
#include "core/variable.h"
#include "graph/autodiff/expand.h"
#include "graph/check.h"
#include "graph/copies.h"
#include "graph/extract.h"
#include "graph/gpu_twins.h"
#include "graph/passes/optimize.h"
#include "graph/passes/structure.h"
#include "graph/placer.h"
#include "runtime/lower.h"

namespace thaw::impl {
namespace {

// A variable's node has been folded into its handle, but users look for it.
PlacedNodes ListPlacedNodes(const Graph& graph, const std::vector<Placement>& placements,
                            std::span<const DeviceName> devices) {
  PlacedNodes nodes;
  for (Node* node : graph.nodes()) {
    const Tensor* constant = node->output().constant();
    const bool is_variable = constant != nullptr && ObjectOf<Variable>(*constant) != nullptr;
    if (node->Is(kHandledByExecutor) && !is_variable) continue;
    const Placement& placement = placements[node->id];
    const PlacedNode& placed = nodes[node->name()] = {ToString(devices[placement.device]),
                                                      ReasonOf(placement), placement.reason};
    for (const std::string& name : node->absorbed) nodes[name] = placed;
  }
  return nodes;
}

// A variable that has become a constant is wherever that is read.
void AddFrozenVariables(const Graph& graph, const std::vector<FrozenVariable>& frozen,
                        PlacedNodes& nodes) {
  constexpr std::string_view kReason = "it is never written, and is read there as a constant";
  std::set<std::string_view> names;
  for (const FrozenVariable& each : frozen) names.insert(each.variable->name());
  for (const Node* node : graph.nodes()) {
    if (node->Is(kHandledByExecutor)) continue;
    for (const Value& input : node->inputs) {
      if (input.constant() == nullptr || !names.contains(input.node->name())) continue;
      nodes.insert(
          {input.node->name(), {nodes[node->name()].device, std::string(kReason), kReason}});
    }
  }
}

}  // namespace

Compiler::Compiler(const SharedModel& model, const Registry& registry,
                   const std::vector<std::unique_ptr<Device>>& devices, SessionState& state,
                   Options options)
    : model_(model),
      registry_(registry),
      devices_(devices),
      state_(state),
      options_(std::move(options)) {
  for (const auto& device : devices) device_names_.push_back(device->name());
}

std::shared_ptr<const Compiler::Source> Compiler::LatestSource() const {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<const Model> latest = model_.latest();
  if (source_ == nullptr || source_->model != latest) {
    source_ = std::make_shared<const Source>(Source{latest, NodeIndex(latest->graph.nodes)});
  }
  return source_;
}

StatusOr<Compiled> Compiler::Compile(const Request& request,
                                     const std::set<const Variable*>& changing) const {
  if (devices_.size() == 1) return CompileWith({}, request, changing);
  const std::shared_ptr<const Model> model = model_.latest();
  const GraphDef& library = model->graph;
  const auto compare = [&](const TwinPair& pair) {
    return twin_trials_.Compare(library, pair, devices_.back()->pool().size());
  };
  bool has_twins = false;
  const auto call_twins = [&](Graph& graph, std::span<Node* const> nodes) {
    has_twins = CallGpuTwins(graph, library, nodes, compare) || has_twins;
  };
  StatusOr<Compiled> compiled = CompileWith(call_twins, request, changing);
  // A standard function can do more than its twin, such as give a second derivative.
  if (!compiled.ok() && has_twins) return CompileWith({}, request, changing);
  return compiled;
}

StatusOr<Compiled> Compiler::CompileWith(const CallReview& review, const Request& request,
                                         const std::set<const Variable*>& changing) const {
  const SubnormalsAsZero as_in_a_run;
  const std::shared_ptr<const Source> source = LatestSource();
  THAW_ASSIGN_OR_RETURN(Graph graph,
                        Extract(source->model->graph, source->index, registry_, request, review));
  THAW_RETURN_IF_ERROR(CheckRunnable(graph, options_.left_out));
  for (Node* node : graph.nodes()) {
    if (const Tensor* constant = node->output().constant()) CheckStillMapped(*constant);
  }
  // A pin that cannot be met is an error even where optimising would remove its node.
  if (options_.strict_placement)
    THAW_RETURN_IF_ERROR(Place(graph, device_names_, {.strict = true}).status());
  THAW_RETURN_IF_ERROR(StructureControlFlow(graph));
  THAW_RETURN_IF_ERROR(ExpandGradients(graph, source->model->graph).status());
  if (options_.amend_graph) THAW_RETURN_IF_ERROR(options_.amend_graph(graph, request));
  std::vector<FrozenVariable> frozen;
  if (options_.optimize) {
    THAW_ASSIGN_OR_RETURN(frozen, Optimize(graph, {registry_, *devices_.back(), state_}, changing,
                                           /*has_gpu=*/devices_.size() > 1));
  }
  THAW_ASSIGN_OR_RETURN(std::vector<Placement> placements,
                        Place(graph, device_names_,
                              {.strict = options_.strict_placement,
                               .weigh_copies = options_.weigh_copies,
                               .state = &state_}));

  Compiled compiled;
  for (Node* feed : graph.feeds) {
    compiled.feeds.push_back({feed->output().dtype(), feed->attrs().GetShape("shape")});
  }
  compiled.placed = ListPlacedNodes(graph, placements, device_names_);
  AddFrozenVariables(graph, frozen, compiled.placed);
  THAW_RETURN_IF_ERROR(InsertCopies(graph, placements, device_names_));
  THAW_ASSIGN_OR_RETURN(compiled.plan,
                        Lower(graph, placements, devices_, state_, options_.keep_constants));
  compiled.plan.request = request;
  compiled.plan.frozen = std::move(frozen);
  return compiled;
}

}  // namespace thaw::impl
