#include "graph/placement/choose.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <optional>
#include <shared_mutex>

#include "core/variable.h"

namespace thaw::impl {
namespace {

class DeviceChooser {
 public:
  DeviceChooser(const GraphSurvey& survey, LimitedGroups& limited)
      : survey_(survey),
        limited_(limited),
        nodes_(survey.graph().nodes()),
        members_(survey.graph().id_limit()),
        choices_(members_.size()),
        has_spread_(members_.size()) {
    for (const Node* node : nodes_) members_[limited.groups.Of(*node)].push_back(node);
  }

  std::vector<Placement> Choose(const PlacementOptions& options) && {
    for (const Node* node : nodes_) ChooseWhatIsForced(*node);
    std::vector<const Node*> residents;
    if (options.state != nullptr) residents = KeepVariablesWhereTheyAre(*options.state);
    SpreadToReaders(pinned_);
    SpreadToReaders(residents);
    for (const Node* node : nodes_) {
      Decide(*node, {.device = std::countr_zero(limited_.Of(*node).allowed()),
                     .reason = "it has a GPU kernel"});
    }
    if (options.weigh_copies) KeepCheapIslandsOnHost();

    std::vector<Placement> placements(members_.size());
    for (const Node* node : nodes_) placements[node->id] = PlacementOf(*node);
    return placements;
  }

 private:
  std::optional<Placement>& ChoiceOf(const Node& node) {
    return choices_[limited_.groups.Of(node)];
  }

  // False where its group has a device already, or cannot have this one.
  bool Decide(const Node& node, const Placement& placement) {
    std::optional<Placement>& choice = ChoiceOf(node);
    if (choice || (limited_.Of(node).allowed() & OnlyDevice(placement.device)) == 0) return false;
    choice = placement;
    return true;
  }

  void ChooseWhatIsForced(const Node& node) {
    const GroupLimits& limits = limited_.Of(node);
    const DeviceSet gpus = limits.allowed() & survey_.gpus();
    Placement placement{.device = std::countr_zero(limits.allowed())};
    if (limits.is_shape_arithmetic) {
      ChoiceOf(node) = {.device = survey_.host(),
                        .reason = "it computes a size, an index or a predicate for the host"};
    } else if ((limits.kernels.devices & survey_.gpus()) == 0) {
      placement.reason = "it stays with '{}', which has no GPU kernel";
      placement.cause = limits.kernels.setter;
      Decide(node, placement);
    } else if (limits.pins.setter != nullptr && (gpus == 0 || std::has_single_bit(gpus))) {
      placement.reason = "it stays with '{}', which is pinned there";
      placement.cause = limits.pins.setter;
      if (Decide(node, placement) && gpus != 0) pinned_.push_back(&node);
    }
  }

  std::vector<const Node*> KeepVariablesWhereTheyAre(SessionState& state) {
    std::vector<const Node*> residents;
    const std::shared_lock reading(state.state_mutex());
    for (const Node* node : nodes_) {
      const auto* variable = dynamic_cast<const Variable*>(ConstantObject(*node));
      if (variable == nullptr || variable->device() == nullptr) continue;
      const auto devices = survey_.devices();
      const auto found = std::ranges::find(devices, variable->device()->name());
      if (found != devices.end() &&
          Decide(*node, {.device = static_cast<int>(found - devices.begin()),
                         .reason = "the variable '{}' is there already",
                         .cause = node})) {
        residents.push_back(node);
      }
    }
    return residents;
  }

  // Each open group takes the GPU of the nearest origin that it depends on, even across nodes on
  // the host, so that a tower does not bounce through GPU:0.
  void SpreadToReaders(const std::vector<const Node*>& origins) {
    std::vector<std::pair<int, int>> queue;  // A group, and the GPU that it hands on.
    queue.reserve(origins.size());
    for (const Node* origin : origins) {
      queue.emplace_back(limited_.groups.Of(*origin), ChoiceOf(*origin)->device);
    }
    for (size_t next = 0; next < queue.size(); ++next) {
      const auto [group, gpu] = queue[next];
      if (has_spread_[group]) continue;
      has_spread_[group] = true;
      for (const Node* member : members_[group]) {
        // A small constant that every tower reads says nothing about any of them.
        if (member->Is("Const")) continue;
        for (const auto& [reader, input] : survey_.ReadersOf(*member)) {
          const bool follows =
              Decide(*reader, {.device = gpu, .reason = "it follows '{}'", .cause = member});
          if (follows || (ChoiceOf(*reader) && !survey_.IsGpu(ChoiceOf(*reader)->device))) {
            queue.emplace_back(limited_.groups.Of(*reader), gpu);
          }
        }
      }
    }
  }

  bool IsOnGpu(const Node& node) { return survey_.IsGpu(ChoiceOf(node)->device); }

  // An island is a set of nodes that hand each other tensors on GPUs.
  void KeepCheapIslandsOnHost() {
    // A copy and a wait take about as long as this many cheap kernels on the host.
    constexpr int kNodesThatRepayCopying = 8;
    NodeGroups islands = limited_.groups;
    for (const Node* node : nodes_) {
      for (int i = 0; i < std::ssize(node->inputs) && IsOnGpu(*node); ++i) {
        const Node& source = *node->inputs[i].node;
        if (IsOnGpu(source) && survey_.FlowsOnDevice(*node, i)) islands.Join(source, *node);
      }
    }
    std::vector<int> weights(members_.size());
    for (const Node* node : nodes_) {
      const GroupLimits& limits = limited_.Of(*node);
      const bool must_stay = node->call.op->flops != nullptr || node->Is(kReadsState) ||
                             node->Is(kWritesState) ||
                             (limits.allowed() & OnlyDevice(survey_.host())) == 0;
      const bool works = !node->Is(kHandledByExecutor) && !node->Is(kForwards);
      weights[islands.Of(*node)] += must_stay ? kNodesThatRepayCopying : static_cast<int>(works);
    }
    for (const Node* node : nodes_) {
      if (!IsOnGpu(*node) || weights[islands.Of(*node)] >= kNodesThatRepayCopying) continue;
      ChoiceOf(*node) = {.device = survey_.host(),
                         .reason = "it costs less than copying to a GPU and back"};
    }
  }

  // Its group's, in words about the node itself where it is the cause.
  Placement PlacementOf(const Node& node) {
    Placement placement = *ChoiceOf(node);
    const GroupLimits& limits = limited_.Of(node);
    const DeviceSet devices = survey_.DevicesThatRun(node);
    const std::optional<DevicePin> pin = DevicePin::Parse(node.pin);
    const bool can_follow = (devices & OnlyDevice(placement.device)) != 0;
    if (!can_follow)
      placement = {.device = devices != 0 ? std::countr_zero(devices) : survey_.host()};
    const bool is_at_pin =
        pin && !pin->type.empty() && pin->Matches(survey_.devices()[placement.device]);
    const bool is_on_gpu = survey_.IsGpu(placement.device);
    if (is_at_pin && (!is_on_gpu || pin->index || placement.cause == &node)) {
      placement.reason = "it is pinned there";
    } else if ((devices & survey_.gpus()) == 0) {
      placement.reason = WhyNotOnGpu(node);
    } else if (!can_follow) {
      placement.reason = "it has only a GPU kernel";
    } else if (limits.pins.setter == &node && node.pin.empty()) {
      placement.reason = "it is colocated with a node that is pinned there";
    } else if (limits.pins.setter == &node && is_on_gpu && !is_at_pin) {
      placement.reason = "the GPU that it is pinned to is missing";
    }
    placement.kernel = survey_.KernelOn(placement.device, node);
    return placement;
  }

  std::string_view WhyNotOnGpu(const Node& node) const {
    if (survey_.gpus() == 0) return "there is no GPU";
    const auto kernels = survey_.graph().registry().KernelsOf(node.call.op->name);
    const bool has_some = std::ranges::any_of(
        kernels, [](const KernelDef* kernel) { return kernel->device == kGpu; });
    return has_some ? "no GPU kernel takes its dtypes" : "its op has no GPU kernel";
  }

  const GraphSurvey& survey_;
  LimitedGroups& limited_;
  const std::vector<Node*>& nodes_;
  // These three are by group.
  std::vector<std::vector<const Node*>> members_;
  std::vector<std::optional<Placement>> choices_;
  std::vector<bool> has_spread_;
  std::vector<const Node*> pinned_;  // One member of each group that is pinned to one GPU.
};

}  // namespace

std::vector<Placement> ChooseDevices(const GraphSurvey& survey, LimitedGroups& limited,
                                     const PlacementOptions& options) {
  return DeviceChooser(survey, limited).Choose(options);
}

}  // namespace thaw::impl
