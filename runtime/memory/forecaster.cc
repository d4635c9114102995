#include "runtime/memory/forecaster.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "runtime/memory/stand_in.h"

namespace thaw::impl {
namespace {

// The host is a real one, for folding constants.
std::vector<std::unique_ptr<Device>> DevicesToCompileFor(const MemoryHost& host) {
  std::unique_ptr<Device> cpu = MakeCpuDevice(host.options.threads);
  std::vector<std::unique_ptr<Device>> devices;
  for (const DeviceName& name : host.gpus) {
    std::unique_ptr<PhantomDevice> gpu = host.make_device(name, cpu->pool());
    gpu->RememberUploads();
    devices.push_back(std::move(gpu));
  }
  devices.push_back(std::move(cpu));
  return devices;
}

// Any assignment tells the shape, but the initialiser is the one that needs no feed.
// By each variable's name, and by its shared name.
std::map<std::string_view, const NodeDef*> FindAssignments(const GraphDef& graph,
                                                           const NodeLookup& nodes) {
  std::map<std::string_view, const NodeDef*> initializers, others;
  for (const NodeDef& node : graph.nodes) {
    const NodeDef* target = IsAssignNode(node) ? nodes.Input(node, 0) : nullptr;
    if (target == nullptr || !target->defect.ok() || node.inputs.size() < 2) continue;
    auto& kind = node.name == target->name + "/Assign" ? initializers : others;
    kind.emplace(target->name, &node);
    kind.emplace(SharedNameOf(*target), &node);
  }
  initializers.merge(others);
  return initializers;
}

}  // namespace

Forecaster::Forecaster(const SharedModel& model, const MemoryHost& host,
                       const std::vector<OptimizerSlot>& slots)
    : model_(model.latest()),
      nodes_(model_->graph.nodes),
      assignments_(FindAssignments(model_->graph, nodes_)),
      host_(host),
      devices_(DevicesToCompileFor(host)),
      registry_(WithStandIns(host, *devices_.back())),
      compiler_(model, registry_, devices_, state_,
                {host.options.strict_placement, host.options.optimize, host.options.weigh_copies}),
      plain_compiler_(model, registry_, devices_, state_, {.optimize = false}) {
  for (const OptimizerSlot& slot : slots) weight_of_slot_[slot.node] = slot.weight;
}

Status Forecaster::Compile(const Request& request) {
  THAW_ASSIGN_OR_RETURN(compiled_, Catching([&] { return compiler_.Compile(request, {}); }));
  return OkStatus();
}

StatusOr<DryRunResult> Forecaster::Walk(const Plan& plan, std::span<const DryFeed> feeds,
                                        bool takes_first_arm) {
  return DryRun({plan, host_, state_, devices_.back()->pool(),
                 [this](const Variable& variable) { return ShapeOf(variable); }},
                feeds, takes_first_arm);
}

StatusOr<MemoryForecast> Forecaster::Forecast(std::span<const DryFeed> feeds) {
  THAW_ASSIGN_OR_RETURN(DryRunResult result, Walk(compiled_.plan, feeds, false));
  if (!result.has_open_branch) return std::move(result.forecast);
  const StatusOr<DryRunResult> other = Walk(compiled_.plan, feeds, true);
  std::vector<DeviceMemory>& devices = result.forecast.devices;
  for (size_t i = 0; other.ok() && i < devices.size(); ++i) {
    const DeviceMemory& rival = other->forecast.devices[i];
    if (rival.peak_bytes > devices[i].peak_bytes) devices[i] = rival;
  }
  return std::move(result.forecast);
}

StatusOr<Shape> Forecaster::ShapeOf(const Variable& variable) {
  if (variable.declared_shape().is_complete()) return variable.declared_shape().dims();
  const auto slot = weight_of_slot_.find(variable.name());
  const std::string& name = slot != weight_of_slot_.end() ? slot->second : variable.name();
  const auto [entry, is_new] = initial_shapes_.try_emplace(name);
  if (const std::optional<Shape>& known = entry->second) return *known;
  if (!is_new) return FailedPrecondition("nothing tells the shape of the variable '", name, "'");
  THAW_ASSIGN_OR_RETURN(Shape shape, ShapeOfInitialValue(name));
  entry->second = shape;
  return shape;
}

StatusOr<Shape> Forecaster::ShapeOfInitialValue(const std::string& variable) {
  const NodeDef* node = nodes_.Find(variable);
  if (node != nullptr && IsVariableNode(*node) && node->attrs.Has("shape")) {
    const PartialShape& declared = node->attrs.GetShape("shape");
    if (declared.is_complete() && node->op != "Variable") return declared.dims();
  }
  const std::string problem = Cat("the variable '", variable, "' declares no full shape");
  const auto assignment = assignments_.find(variable);
  if (assignment == assignments_.end())
    return FailedPrecondition(problem, ", and has no initializer");
  // An initialiser may read another such variable, which leads back here.
  constexpr int kLongestChain = 16;
  if (open_initializers_ == kLongestChain)
    return FailedPrecondition(problem, ", like the ", kLongestChain, " that are made from it");
  ++open_initializers_;
  const absl::Cleanup close = [this] { --open_initializers_; };
  const StatusOr<Compiled> compiled =
      plain_compiler_.Compile({.fetches = {assignment->second->inputs[1]}}, {});
  // The first arm is "not yet initialised", which does not ask for the variable's own shape.
  const StatusOr<DryRunResult> result =
      compiled.ok() ? Walk(compiled->plan, {}, true) : compiled.status();
  THAW_RETURN_IF_ERROR(WithContext(result.status(), Cat(problem, ", nor does its initializer")));
  return result->fetches[0];
}

}  // namespace thaw::impl
