#include "graph/placement/limits.h"

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "graph/placement/chains.h"
#include "graph/placement/shape_arithmetic.h"

namespace thaw::impl {
namespace {

using ProblemKind = PlacementProblem::Kind;

// Such a node never touches what is behind the handle, so it can run beside the others anywhere.
bool OnlyNamesState(const Node& node) {
  if (node.Is(kForwards) || node.Is(kHandledByExecutor)) return true;
  return node.inputs.empty() && node.num_outputs() == 1 &&
         (node.call.output_types[0] == DType::kResource || node.call.output_arg(0).is_ref);
}

// What is left of a call or of control flow. It has their pin, but the user never asked for it.
bool IsPlumbing(const Node& node) { return node.Is(kForwards) && !node.Is(node.source_op); }

// False, and no change, where that would leave no device.
bool Narrow(DeviceLimit& limit, const DeviceLimit& other) {
  const DeviceSet both = limit.devices & other.devices;
  if (both != 0 && both != limit.devices) limit = {both, other.setter};
  return both != 0;
}

class LimitFinder {
 public:
  LimitFinder(const GraphSurvey& survey, const PlacementOptions& options)
      : survey_(survey),
        options_(options),
        nodes_(survey.graph().nodes()),
        ties_(FindStateTies(survey.graph(), /*ties_variants=*/!options.as_tensorflow)),
        found_{NodeGroups(survey.graph().id_limit())} {
    found_.limits.resize(survey.graph().id_limit(), {{survey.all()}, {survey.all()}});
    for (const NodeTie& tie : ties_) found_.groups.Join(*tie.a, *tie.b);
  }

  LimitedGroups Find() && {
    if (!options_.as_tensorflow) {
      const std::vector<bool> marks = FindShapeArithmetic(survey_, found_.groups);
      for (size_t i = 0; i < marks.size(); ++i) found_.limits[i].is_shape_arithmetic = marks[i];
    }
    for (const Node* node : nodes_) ApplyKernels(*node);
    ApplyPins();
    for (NodeTie& tie : FindColocations(survey_.graph())) {
      if (LimitsOf(*tie.a).is_shape_arithmetic || LimitsOf(*tie.b).is_shape_arithmetic) continue;
      tie.is_kept = Colocate(*tie.a, *tie.b);
      ties_.push_back(tie);
    }
    if (options_.strict) std::ranges::for_each(nodes_, [&](Node* node) { CheckAtPin(*node); });
    AddChains(ties_, pinned_, found_.problems);
    return std::move(found_);
  }

 private:
  GroupLimits& LimitsOf(const Node& node) { return found_.limits[found_.groups.Of(node)]; }

  void Report(ProblemKind kind, const Node& node, const Node& origin, DeviceSet wanted = 0) {
    PlacementProblem& problem =
        found_.problems.emplace_back(PlacementProblem{kind, &node, &origin});
    if (wanted == 0) return;
    problem.device_type = survey_.devices()[std::countr_zero(wanted)].type;
    problem.lookup = survey_.graph().registry().FindKernel(node.call.op->name, problem.device_type,
                                                           node.attrs());
  }

  void ApplyKernels(const Node& node) {
    const DeviceSet devices = survey_.DevicesThatRun(node);
    if (devices == 0) return Report(ProblemKind::kNoKernel, node, node, OnlyDevice(survey_.host()));
    if (IsPlumbing(node) || (!options_.strict && OnlyNamesState(node))) return;
    DeviceLimit& limit = LimitsOf(node).kernels;
    if (!Narrow(limit, {devices, &node})) {
      Report(ProblemKind::kNoCommonDevice, node, *limit.setter, limit.devices);
    }
  }

  // As in TensorFlow, the pin of a variable overrules those of its users, even when strict: one
  // variable serves the towers of every GPU. Makers have no inputs, so they go first.
  void ApplyPins() {
    std::unordered_set<std::string_view> pinned_names;
    for (const bool is_maker : {true, false}) {
      for (const Node* node : nodes_) {
        if (node->pin.empty() || node->inputs.empty() != is_maker) continue;
        pinned_names.insert(node->name());
        ApplyPin(*node, node->pin, /*may_yield=*/node->call.op->private_input.empty());
      }
    }
    for (const Node* node : nodes_) {
      const PinnedLeader leader = LeaderOf(*node);
      if (leader.pin.empty() || !node->pin.empty() || pinned_names.contains(leader.name)) continue;
      ApplyPin(*node, leader.pin, /*may_yield=*/true);
    }
  }

  void ApplyPin(const Node& node, std::string_view text, bool may_yield) {
    GroupLimits& limits = LimitsOf(node);
    const DeviceSet devices = DevicesOfPin(node, text);
    if (devices == survey_.all()) return;
    if (!options_.strict && (devices & limits.kernels.devices) == 0) return;
    if (Narrow(limits.pins, {devices, &node})) {
      pinned_.push_back(&node);
    } else if (options_.strict && !may_yield) {
      Report(ProblemKind::kPinsConflict, node, *limits.pins.setter);
    }
  }

  DeviceSet DevicesOfPin(const Node& node, std::string_view text) {
    const auto refuse = [&](ProblemKind kind) {
      if (options_.strict) Report(kind, node, node);
      return survey_.all();
    };
    std::optional<DevicePin> pin = DevicePin::Parse(text);
    if (!pin) return refuse(ProblemKind::kBadPin);
    if (options_.strict && pin->is_remote) return refuse(ProblemKind::kRemotePin);
    DeviceSet devices = Matching(*pin);
    if (devices == 0 && !options_.strict) devices = Matching({.type = pin->type});
    return devices != 0 ? devices : refuse(ProblemKind::kNoSuchDevice);
  }

  DeviceSet Matching(const DevicePin& pin) const {
    DeviceSet devices = 0;
    for (int device = 0; device <= survey_.host(); ++device) {
      if (pin.Matches(survey_.devices()[device])) devices |= OnlyDevice(device);
    }
    return devices;
  }

  bool Colocate(const Node& leader, const Node& follower) {
    GroupLimits both = LimitsOf(leader);
    const GroupLimits& other = LimitsOf(follower);
    if (!options_.strict && !IsHarmlessHint(both, other)) return false;
    if (!Narrow(both.pins, other.pins)) {
      Report(ProblemKind::kPinsConflict, *other.pins.setter, *both.pins.setter);
      return false;
    }
    if (!Narrow(both.kernels, other.kernels)) {
      Report(ProblemKind::kNoCommonDevice, *other.kernels.setter, *both.kernels.setter,
             both.kernels.devices);
      return false;
    }
    found_.limits[found_.groups.Join(leader, follower)] = both;
    return true;
  }

  // Only a pin may take a group off the GPUs, never a companion that lacks a kernel.
  bool IsHarmlessHint(const GroupLimits& a, const GroupLimits& b) const {
    const DeviceSet shared = a.allowed() & b.allowed();
    const DeviceSet gpus = survey_.gpus();
    return shared != 0 && ((shared & gpus) != 0 || (a.pins.devices & b.pins.devices & gpus) == 0);
  }

  void CheckAtPin(const Node& node) {
    const GroupLimits& limits = LimitsOf(node);
    const DeviceSet devices = survey_.DevicesThatRun(node);
    if (devices == 0 || (devices & limits.pins.devices) != 0) return;
    if (limits.is_shape_arithmetic || IsPlumbing(node)) return;
    if (node.Is("Assert") && !options_.as_tensorflow) return;  // It only tests a predicate.
    Report(ProblemKind::kNoKernelAtPin, node, *limits.pins.setter, limits.pins.devices);
  }

  const GraphSurvey& survey_;
  const PlacementOptions& options_;
  const std::vector<Node*>& nodes_;
  std::vector<NodeTie> ties_;
  std::vector<const Node*> pinned_;  // Those whose pins hold.
  LimitedGroups found_;
};

}  // namespace

LimitedGroups FindLimits(const GraphSurvey& survey, const PlacementOptions& options) {
  return LimitFinder(survey, options).Find();
}

}  // namespace thaw::impl
