#include "runtime/compiler.h"

#include <utility>

#include "graph/autodiff/expand.h"
#include "graph/check.h"
#include "graph/copies.h"
#include "graph/extract.h"
#include "graph/passes/optimize.h"
#include "graph/passes/structure.h"
#include "graph/placer.h"
#include "runtime/lower.h"

namespace thaw::impl {

Compiler::Compiler(const SharedModel& model, const Registry& registry,
                   const std::vector<std::unique_ptr<Device>>& devices, SessionState& state,
                   Options options)
    : model_(model), registry_(registry), devices_(devices), state_(state), options_(options) {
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
  const std::shared_ptr<const Source> source = LatestSource();
  THAW_ASSIGN_OR_RETURN(Graph graph,
                        Extract(source->model->graph, source->index, registry_, request));
  THAW_RETURN_IF_ERROR(CheckRunnable(graph));
  // A pin that cannot be met is an error even where optimising would remove its node.
  if (options_.strict_placement) THAW_RETURN_IF_ERROR(Place(graph, device_names_, true).status());
  THAW_RETURN_IF_ERROR(StructureControlFlow(graph));
  THAW_RETURN_IF_ERROR(ExpandGradients(graph, source->model->graph).status());
  std::vector<FrozenVariable> frozen;
  if (options_.optimize) {
    THAW_ASSIGN_OR_RETURN(frozen, Optimize(graph, {registry_, *devices_.back(), state_}, changing));
  }
  THAW_ASSIGN_OR_RETURN(std::vector<Placement> placements,
                        Place(graph, device_names_, options_.strict_placement));

  Compiled compiled;
  for (Node* feed : graph.feeds) {
    compiled.feeds.push_back({feed->output().dtype(), feed->attrs().GetShape("shape")});
  }
  for (const Node* node : graph.nodes()) {
    if (node->Is(kHandledByExecutor)) continue;
    const std::string device = ToString(device_names_[placements[node->id].device]);
    compiled.devices[node->name()] = device;
    for (const std::string& name : node->absorbed) compiled.devices[name] = device;
  }
  THAW_RETURN_IF_ERROR(InsertCopies(graph, placements, device_names_));
  THAW_ASSIGN_OR_RETURN(compiled.plan, Lower(graph, placements, devices_, state_));
  compiled.plan.frozen = std::move(frozen);
  return compiled;
}

}  // namespace thaw::impl
