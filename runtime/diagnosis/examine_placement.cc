// Can the pins and colocations be met, and do fallbacks copy inside loops?
#include <algorithm>

#include "graph/autodiff/expand.h"
#include "graph/copies.h"
#include "graph/extract.h"
#include "graph/passes/structure.h"
#include "graph/placer.h"
#include "runtime/diagnosis/missing_kernel.h"
#include "runtime/diagnosis/placing.h"

namespace thaw::impl {
namespace {

using Problem = PlacementProblem;

void ExamineAbsentDevices(Examination& examination) {
  const Target& target = examination.target();
  for (const JudgedNode& node : examination.graph().nodes()) {
    const std::string& pin = node.definition->device;
    const std::string why = target.WhyAbsent(pin);
    if (why.empty()) continue;
    const char* advice = !target.honours_pins ? "A pin is only a hint, so the nodes run elsewhere."
                         : target.is_tensorflow ? "Clear the pins, or allow soft placement."
                                                : "Clear the pins, or do without strict placement.";
    examination.Report(
        {.cause = Cause::kAbsentDevice,
         .is_error = target.honours_pins,
         .summary = Cat("nodes are pinned to '", pin, "', which ", target.noun(), " lacks"),
         .why = why,
         .advice = advice},
        node, [](const PatchSite& site) { return PinPatch(site.node, ""); });
  }
}

void ReportGroup(Examination& examination, const Problem& problem, const JudgedNode& node,
                 const JudgedNode& origin, bool is_error) {
  const bool is_hint = std::ranges::count(problem.chain, Tie::kColocation, &Problem::Step::tie) > 0;
  const std::string_view tie = is_hint ? "is colocated with" : "shares state with";
  Finding finding{.cause = Cause::kColocation, .is_error = is_error};
  const JudgedNode* to_move = &origin;
  std::string new_pin;
  if (problem.kind == Problem::Kind::kPinsConflict) {
    finding.summary = "nodes that must share a device are pinned to different ones";
    finding.why = Cat("A node on '", node.pin, "' ", tie, " one on '", origin.pin, "'.");
    finding.advice = "Give them one pin.";
    // The CPU is the one that has a kernel for nearly everything.
    if (DeviceTypeOf(node.pin) != kCpu) to_move = &node;
    new_pin = to_move == &node ? origin.pin : node.pin;
  } else {
    const bool is_pinned = problem.kind == Problem::Kind::kNoKernelAtPin;
    const KernelVerdict there =
        JudgeKernel(examination.target(), node.op(), node.attrs, problem.device_type);
    finding.summary = Cat(node.op(), " must run on the ", problem.device_type, ", and cannot");
    finding.why =
        Cat("It ", tie, " a node (", origin.op(), ") that ",
            is_pinned ? Cat("is pinned to '", problem.pin, "'") : "runs only there", ". ");
    if (there.cause == Cause::kDType) {
      finding.why += ExplainMissingKernel(examination.target(), node.op(), there, "").summary + ".";
    } else {
      finding.why += Cat("The op has no ", problem.device_type, " kernel.");
    }
    finding.advice = is_pinned ? "Pin the group to a device that runs all of it."
                               : "Use ops that one device has for all of the group.";
    if (is_pinned && !there.elsewhere.empty())
      new_pin = PinOnDevice(problem.pin, there.elsewhere[0]);
  }
  if (!is_error) finding.advice = "Pins and colocations are only hints, so thaw sets this aside.";
  Rewrite move;
  if (!new_pin.empty())
    move = [new_pin](const PatchSite& site) { return PinPatch(site.node, new_pin); };
  examination.Report(finding, *to_move, move);
  examination.Report(finding, to_move == &node ? origin : node);
}

void ReportProblem(Examination& examination, const Problem& problem, bool is_error) {
  const JudgedNode* node = examination.graph().Find(problem.node->name());
  const JudgedNode* origin = examination.graph().Find(problem.origin->name());
  if (node == nullptr || origin == nullptr) return;
  // thaw feeds a placeholder on the host, and never runs it.
  const bool is_fed = problem.node->Is("Placeholder") || problem.node->Is("PlaceholderV2");
  if (is_fed && !examination.target().is_tensorflow) return;
  const bool lacks_kernel = problem.kind == Problem::Kind::kNoKernelAtPin;
  if (lacks_kernel && node->node == nullptr) return;  // It is plumbing that inlining added.
  if (lacks_kernel && DeviceTypeOf(node->pin) == problem.device_type) {
    ReportMissingKernel(examination, *node, node->pin, is_error);
  } else if (lacks_kernel || problem.kind == Problem::Kind::kPinsConflict ||
             problem.kind == Problem::Kind::kNoCommonDevice) {
    ReportGroup(examination, problem, *node, *origin, is_error);
  }
}

bool CopiesInItsLoop(const Node& node, const MemoryMap& memory, const Consumers& consumers) {
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    const Value& input = node.inputs[i];
    if (input.node->loop == node.loop && memory.OfOutput(input) >= 0 &&
        memory.OfInput(node, i) == kHostMemory) {
      return true;
    }
  }
  for (const Node* reader : consumers.Of(node)) {
    for (int i = 0; i < std::ssize(reader->inputs); ++i) {
      if (reader->inputs[i].node == &node && memory.OfInput(*reader, i) >= 0) return true;
    }
  }
  return false;
}

void ReportLoopCopies(Examination& examination, const Graph& graph) {
  const std::vector<DeviceName> devices = DevicesOf(examination);
  const PlacementReport report =
      TryToPlace(graph, devices, {.as_tensorflow = examination.target().is_tensorflow});
  const MemoryMap memory(report.placements, devices);
  const Consumers consumers(graph);
  for (const Node* node : graph.nodes()) {
    const JudgedNode* judged = examination.graph().Find(node->name());
    if (node->loop == nullptr || judged == nullptr || !node->Is(judged->op()) ||
        node->Is(kHandledByExecutor) || node->Is(kForwards) || node->inputs.empty() ||
        JudgeKernel(examination.target(), judged->op(), node->attrs(), Cat(kGpu)).fits() ||
        !CopiesInItsLoop(*node, memory, consumers)) {
      continue;
    }
    examination.Report(
        {.cause = Cause::kLoopCopies,
         .is_error = false,
         .summary = "nodes fall back to the CPU inside a loop",
         .why = "They have no GPU kernel, so each iteration copies their tensors and "
                "waits for the GPU.",
         .advice = "Move them out of the loop, or pin the whole loop to the CPU."},
        *judged);
  }
}

}  // namespace

void ExaminePlacement(Examination& examination) {
  ExamineAbsentDevices(examination);
  const Target& target = examination.target();
  const JudgedGraph& judged = examination.graph();
  const std::vector<DeviceName> devices = DevicesOf(examination);
  if (devices.size() == 1) return;
  const Registry registry = RegistryForPlacing(examination);
  const Graph graph = ExtractForPlacing(judged, registry, judged.request());
  const auto problems = [&](bool strict) {
    return TryToPlace(graph, devices, {.strict = strict, .as_tensorflow = target.is_tensorflow})
        .problems;
  };
  std::set<const Node*> stuck;
  for (const Problem& problem : problems(target.honours_pins)) {
    ReportProblem(examination, problem, /*is_error=*/true);
    stuck.insert(problem.node);
  }
  if (target.honours_pins) return;
  for (const Problem& problem : problems(/*strict=*/true)) {
    if (!stuck.contains(problem.node)) ReportProblem(examination, problem, /*is_error=*/false);
  }
}

// This goes the way of a session, which stops at the first fault, so it comes last.
void ExamineLoops(Examination& examination) {
  const Target& target = examination.target();
  const bool has_gpu = target.gpus ? *target.gpus > 0 : !target.is_partial;
  if (examination.findings().HasError() || (target.is_tensorflow && !has_gpu)) return;
  const JudgedGraph& judged = examination.graph();
  const Registry registry = RegistryForPlacing(examination);
  std::set<std::string> faults;
  for (const Request& run : examination.runs()) {
    const Status status = Catching([&]() -> Status {
      THAW_ASSIGN_OR_RETURN(Graph graph, Extract(judged.source(), judged.index(), registry, run));
      const auto is_sound = [](const Node* node) { return node->defect.ok(); };
      if (!std::ranges::all_of(graph.nodes(), is_sound)) return OkStatus();
      THAW_RETURN_IF_ERROR(StructureControlFlow(graph));
      THAW_RETURN_IF_ERROR(ExpandGradients(graph, judged.source()).status());
      if (has_gpu) ReportLoopCopies(examination, graph);
      return OkStatus();
    });
    if (status.ok() || target.is_tensorflow || !faults.emplace(MessageOf(status)).second) continue;
    examination.Report({.summary = "thaw cannot plan the graph's control flow or gradients",
                        .why = Cat(MessageOf(status))});
  }
}

}  // namespace thaw::impl
