#include "graph/placer.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace thaw::impl {
namespace {

constexpr size_t kMostUnplacedNodes = 10;

bool ParsePinPart(const std::string& part, DevicePin& pin) {
  std::vector<std::string> fields = absl::StrSplit(part, ':');
  if (fields[0] == "job" || fields[0] == "replica" || fields[0] == "task") {
    if (fields.size() != 2) return false;
    const std::string& value = fields[1];
    const bool is_local = value == "*" || value == "0" || value == "localhost" || value == "local";
    pin.is_remote = pin.is_remote || !is_local;
    return true;
  }
  if (fields[0] == "device") fields.erase(fields.begin());
  if (fields.empty() || fields.size() > 2) return false;
  if (fields[0] != "*") pin.type = absl::AsciiStrToUpper(fields[0]);
  if (fields.size() == 1 || fields[1] == "*") return true;
  return absl::SimpleAtoi(fields[1], &pin.index.emplace());
}

class Placer {
 public:
  Placer(const Registry& registry, std::span<const DeviceName> devices, bool strict)
      : registry_(registry), devices_(devices), strict_(strict) {}

  StatusOr<Placement> PlaceNode(const Node& node) const {
    if (!node.pin.empty()) {
      StatusOr<Placement> pinned = PlaceAtPin(node);
      if (pinned.ok()) return pinned;
      THAW_REQUIRE(!strict_, "it is pinned to '", node.pin, "', but ", MessageOf(pinned.status()));
    }
    return FirstWithKernel(node, DevicePin(),
                           node.pin.empty() ? "the first device with a kernel for it"
                                            : "its pin cannot be met, and is only a hint");
  }

 private:
  StatusOr<Placement> PlaceAtPin(const Node& node) const {
    const std::optional<DevicePin> pin = DevicePin::Parse(node.pin);
    THAW_REQUIRE(pin, "that is not the name of a device");
    THAW_REQUIRE(!strict_ || !pin->is_remote, "that is another process of a cluster");
    return FirstWithKernel(node, *pin, "it is pinned there");
  }

  StatusOr<Placement> FirstWithKernel(const Node& node, const DevicePin& pin,
                                      std::string_view reason) const {
    const std::string& op = node.call.op->name;
    Status miss;
    for (int i = 0; i < std::ssize(devices_); ++i) {
      if (!pin.Matches(devices_[i])) continue;
      if (node.Is(kHandledByExecutor)) return Placement{.device = i, .reason = reason};
      const KernelLookup lookup = registry_.FindKernel(op, devices_[i].type, node.attrs());
      if (lookup.kernel != nullptr) return Placement{i, lookup.kernel, reason};
      miss = ExplainMiss(lookup, op, devices_[i].type);
    }
    return miss.ok() ? NotFound("the only devices are ", Join(devices_, ", ")) : miss;
  }

  const Registry& registry_;
  std::span<const DeviceName> devices_;
  bool strict_;
};

}  // namespace

std::optional<DevicePin> DevicePin::Parse(std::string_view text) {
  DevicePin pin;
  const std::vector<std::string> parts = absl::StrSplit(std::string(text), '/', absl::SkipEmpty());
  for (const std::string& part : parts) {
    if (!ParsePinPart(part, pin)) return std::nullopt;
  }
  return pin;
}

bool DevicePin::Matches(const DeviceName& device) const {
  return (type.empty() || type == device.type) && index.value_or(device.index) == device.index;
}

StatusOr<std::vector<Placement>> Place(const Graph& graph, std::span<const DeviceName> devices,
                                       bool strict) {
  const Placer placer(graph.registry(), devices, strict);
  std::vector<Placement> placements(graph.id_limit());
  std::vector<std::string> problems;
  size_t unplaced = 0;
  for (const Node* node : graph.nodes()) {
    StatusOr<Placement> placement = placer.PlaceNode(*node);
    if (placement.ok()) {
      placements[node->id] = *placement;
    } else if (++unplaced <= kMostUnplacedNodes) {
      problems.push_back(
          Cat("cannot place ", Describe(*node), ": ", MessageOf(placement.status())));
    }
  }
  if (unplaced > problems.size())
    problems.push_back(Cat("and ", unplaced - problems.size(), " more"));
  THAW_REQUIRE(problems.empty(), Join(problems, "\n"));
  return placements;
}

}  // namespace thaw::impl
