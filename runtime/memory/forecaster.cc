#include "runtime/memory/forecaster.h"

#include <algorithm>

#include "runtime/memory/stand_in.h"
#include "runtime/restore_nodes.h"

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
const NodeDef* AssignmentTo(const GraphDef& graph, std::string_view variable) {
  const NodeLookup nodes(graph.nodes);
  const NodeDef* first = nullptr;
  for (const NodeDef& node : graph.nodes) {
    const NodeDef* target = IsAssignNode(node) ? nodes.Input(node, 0) : nullptr;
    if (target == nullptr || node.inputs.size() < 2 ||
        (target->name != variable && SharedNameOf(*target) != variable)) {
      continue;
    }
    if (node.name == target->name + "/Assign") return &node;
    if (first == nullptr) first = &node;
  }
  return first;
}

}  // namespace

Forecaster::Forecaster(const SharedModel& model, const MemoryHost& host,
                       std::vector<OptimizerSlot> slots)
    : model_(model),
      host_(host),
      slots_(std::move(slots)),
      devices_(DevicesToCompileFor(host)),
      registry_(WithStandIns(host, *devices_.back())),
      compiler_(model, registry_, devices_, state_,
                {host.options.strict_placement, host.options.optimize, host.options.weigh_copies}),
      plain_compiler_(model, registry_, devices_, state_, {.optimize = false}) {}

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
  const auto slot = std::ranges::find(slots_, variable.name(), &OptimizerSlot::node);
  const std::string& name = slot != slots_.end() ? slot->weight : variable.name();
  const auto [entry, is_new] = initial_shapes_.try_emplace(name);
  if (const std::optional<Shape>& known = entry->second) return *known;
  if (!is_new) return FailedPrecondition("nothing tells the shape of the variable '", name, "'");
  THAW_ASSIGN_OR_RETURN(Shape shape, ShapeOfInitialValue(name));
  entry->second = shape;
  return shape;
}

StatusOr<Shape> Forecaster::ShapeOfInitialValue(const std::string& variable) {
  const std::shared_ptr<const Model> model = model_.latest();
  const NodeDef* node = NodeLookup(model->graph.nodes).Find(variable);
  if (node != nullptr && IsVariableNode(*node) && node->attrs.Has("shape")) {
    const PartialShape& declared = node->attrs.GetShape("shape");
    if (declared.is_complete() && node->op != "Variable") return declared.dims();
  }
  const std::string problem = Cat("the variable '", variable, "' declares no full shape");
  const NodeDef* assignment = AssignmentTo(model->graph, variable);
  if (assignment == nullptr) return FailedPrecondition(problem, ", and has no initializer");
  const StatusOr<Compiled> compiled =
      plain_compiler_.Compile({.fetches = {assignment->inputs[1]}}, {});
  // The first arm is "not yet initialised", which does not ask for the variable's own shape.
  const StatusOr<DryRunResult> result =
      compiled.ok() ? Walk(compiled->plan, {}, true) : compiled.status();
  THAW_RETURN_IF_ERROR(WithContext(result.status(), Cat(problem, ", nor does its initializer")));
  return result->fetches[0];
}

}  // namespace thaw::impl
