#include "runtime/drawing/annotate.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "graph/copies.h"
#include "graph/passes/structure.h"
#include "graph/placer.h"
#include "runtime/diagnosis/placing.h"

namespace thaw::impl {
namespace {

void AddShapes(Drawing& drawing, const JudgedGraph& judged) {
  for (const JudgedNode& each : judged.nodes()) {
    const int index = drawing.Find(each.place.inlined_name);
    if (index < 0) continue;
    DrawnNode& drawn = drawing.nodes[index];
    drawn.attrs = each.attrs;
    drawn.pin = each.pin;
    if (!each.is_bound()) continue;
    const std::vector<TensorFacts>& facts = judged.facts().outputs[each.node->id];
    for (int port = 0; port < each.node->num_outputs(); ++port) {
      const std::string text = port < std::ssize(facts) ? ToString(facts[port].shape) : "";
      drawn.outputs.push_back(
          Cat(each.node->call.output_types[port], text.starts_with('[') ? text : ""));
    }
  }
}

// Copies are exact only once control flow has its structure, which a broken graph cannot be given.
Graph GraphToPlace(const JudgedGraph& judged, const Registry& registry, const Request& request) {
  Graph graph = ExtractForPlacing(judged, registry, request);
  if (!std::ranges::all_of(graph.nodes(), [](const Node* node) { return node->defect.ok(); })) {
    return graph;
  }
  if (Catching([&] { return StructureControlFlow(graph); }).ok()) return graph;
  return ExtractForPlacing(judged, registry, request);
}

// Inlining gives its own nodes the name of their call.
bool IsOfTheFile(const Node& node) { return node.Is(node.source_op); }

bool IsFed(const Node& node) {
  return node.Is("_Feed") || node.Is("Placeholder") || node.Is("PlaceholderV2");
}

class PlacementPainter {
 public:
  PlacementPainter(Drawing& drawing, const Graph& graph, const std::vector<DeviceName>& devices,
                   const Target& target)
      : drawing_(drawing),
        devices_(devices),
        placements_(
            TryToPlace(graph, devices,
                       {.strict = target.honours_pins, .as_tensorflow = target.is_tensorflow})
                .placements),
        memories_(placements_, devices) {}

  void Paint(const Node& node) {
    const int index = drawing_.Find(node.name());
    if (index < 0 || !node.defect.ok() || node.Is("_Fetch")) return;
    DrawnNode& drawn = drawing_.nodes[index];
    const Placement& placement = placements_[node.id];
    if (IsFed(node)) {
      drawn.device = NameOf(kHostMemory);
      drawn.reason = "feeds start on the host";
    } else if (IsOfTheFile(node) && !node.Is(kHandledByExecutor) && placement.kernel != nullptr) {
      drawn.device = ToString(devices_[placement.device]);
      drawn.reason = ReasonOf(placement);
    }
    for (int i = 0; i < std::ssize(node.inputs); ++i) AddCopy(node, index, i);
  }

 private:
  std::string NameOf(int memory) const {
    return ToString(memory == kHostMemory ? devices_.back() : devices_[memory]);
  }

  void AddCopy(const Node& node, int reader, int input) {
    const Value& value = node.inputs[input];
    if (!value.node->defect.ok() || input >= std::ssize(node.call.input_types)) return;
    const int from = IsFed(*value.node) ? kHostMemory : memories_.OfOutput(value);
    const int to = memories_.OfInput(node, input);
    if (from == to || from == kAnyMemory || to == kAnyMemory) return;
    DrawnCopy copy{
        {drawing_.Find(value.node->name()), value.port}, reader, -1, NameOf(from), NameOf(to)};
    const std::vector<DrawnTensor>& inputs = drawing_.nodes[reader].inputs;
    if (IsOfTheFile(node) && inputs.size() == node.inputs.size()) {
      copy.input = input;
      copy.tensor = inputs[input];
    }
    if (copy.tensor.node < 0 || !seen_.emplace(value.node->id, value.port, reader, input).second) {
      return;
    }
    drawing_.copies.push_back(std::move(copy));
  }

  Drawing& drawing_;
  const std::vector<DeviceName>& devices_;
  const std::vector<Placement> placements_;
  const MemoryMap memories_;
  std::set<std::tuple<int, int, int, int>> seen_;
};

}  // namespace

void Annotate(Drawing& drawing, const Examination& examination) {
  AddShapes(drawing, examination.graph());
  const std::vector<DeviceName> devices = DevicesOf(examination);
  for (const DeviceName& device : devices) drawing.devices.push_back(ToString(device));
  const Registry registry = RegistryForPlacing(examination);
  // A saver that is pinned to the CPU must not decide where a signature finds its variables, so
  // each run is placed by itself, as in a session. What they leave is placed with the whole graph.
  const JudgedGraph& judged = examination.graph();
  std::vector<Request> runs;
  if (examination.target().is_this_process) runs = examination.runs();
  if (runs.empty() || runs.back() != judged.request()) runs.push_back(judged.request());
  std::set<std::string> painted;
  for (const Request& run : runs) {
    const Graph graph = GraphToPlace(judged, registry, run);
    PlacementPainter painter(drawing, graph, devices, examination.target());
    for (const Node* node : graph.nodes()) {
      if (!painted.contains(node->name())) painter.Paint(*node);
    }
    for (const Node* node : graph.nodes()) painted.insert(node->name());
  }

  // The placer lets an op that a table lacks run anywhere.
  for (const Finding& finding : drawing.diagnosis.findings) {
    if (finding.cause != Cause::kUnknownOp && finding.cause != Cause::kLeftOut) continue;
    for (const NodePlace& place : finding.nodes) {
      const int index = drawing.Find(place.inlined_name);
      if (index < 0) continue;
      drawing.nodes[index].device.clear();
      drawing.nodes[index].reason = "no device has a kernel for it";
    }
  }
}

}  // namespace thaw::impl
