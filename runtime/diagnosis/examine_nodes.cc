// Does each node make sense: its attributes, its edges, and the shapes that it gets?
#include <algorithm>

#include "absl/strings/ascii.h"
#include "graph/check.h"
#include "graph/pin.h"
#include "runtime/diagnosis/examination.h"
#include "runtime/diagnosis/rewrites.h"

namespace thaw::impl {
namespace {

std::string AsSentence(const Status& status) {
  std::string text(MessageOf(status));
  if (!text.empty()) text[0] = absl::ascii_toupper(text[0]);
  return text.ends_with('.') || text.ends_with('?') ? text : text + ".";
}

void ExamineDefect(Examination& examination, const JudgedNode& judged, const Node& node) {
  const Status status = node.defect.ok() ? CheckNode(node) : node.defect;
  if (status.ok()) return;
  const Target& target = examination.target();
  const std::string& op = judged.op();
  if (!node.defect.ok() && !examination.graph().source().functions.contains(op)) {
    // A missing op or kernel has its own finding.
    if (examination.registry().FindOp(op) == nullptr || op.starts_with('_')) return;
    if (!JudgeKernel(target, op, judged.attrs, "").fits()) return;
  }
  // What thaw cannot bind may yet suit another runtime, unless an edge is at fault.
  const bool is_error = !target.is_tensorflow || node.defect.ok() || absl::IsDataLoss(node.defect);
  examination.Report(
      {.cause = Cause::kBadNode,
       .is_error = is_error,
       .summary = Cat(is_error ? "a faulty " : "thaw cannot check this ", judged.op(), " node"),
       .why = AsSentence(status),
       .advice = is_error ? "Export the graph again, or correct the node." : ""},
      judged);
}

void ExamineShapes(Examination& examination, const JudgedNode& judged) {
  const GraphFacts& facts = examination.graph().facts();
  const Status& conflict = facts.conflicts[judged.node->id];
  if (conflict.ok() || (absl::IsUnimplemented(conflict) && examination.target().is_tensorflow))
    return;
  constexpr size_t kMostInputs = 6;
  std::vector<std::string> inputs;
  for (size_t i = 0; i < std::min(kMostInputs, judged.node->inputs.size()); ++i) {
    inputs.push_back(
        Cat("'", judged.definition->inputs[i], "' ", facts.Of(judged.node->inputs[i]).shape));
  }
  examination.Report(
      {.cause = Cause::kShapeConflict,
       .is_error = !judged.is_conditional,
       .summary = Cat(judged.op(), " cannot take the shapes that it gets"),
       .why = Cat(AsSentence(conflict),
                  inputs.empty() ? "" : Cat(" It reads ", Join(inputs, ", "), ".")),
       .advice = judged.is_conditional ? "It is in a branch, and stops only a run that takes that."
                                       : "Correct the layer that makes one of those inputs."},
      judged);
}

bool ReadsConstantAsVariable(const Node& node) {
  if (node.inputs.empty() || !node.call.input_arg(0).is_ref) return false;
  const Node& source = *node.inputs[0].node;
  return source.defect.ok() && !source.call.output_arg(node.inputs[0].port).is_ref;
}

// What tools that freeze and prune leave behind, and TensorFlow's importer then refuses.
void ExamineLeftovers(Examination& examination, const JudgedNode& judged) {
  if (judged.is_bound() && judged.node->site == nullptr && judged.op() != "ThawGradient" &&
      ReadsConstantAsVariable(*judged.node) && !judged.node->inputs[0].node->Is("_Feed")) {
    const bool is_tensorflow = examination.target().is_tensorflow;
    // thaw takes a value for a reference, except to change it.
    if (is_tensorflow || judged.node->Is(kWritesState)) {
      examination.Report(
          {.cause = Cause::kBadNode,
           .is_error = is_tensorflow || !judged.is_conditional,
           .summary = "nodes that need a variable are given a plain tensor",
           .why = "Freezing made the variable a constant, and left these nodes of training.",
           .advice = "Export the graph in inference mode."},
          judged, DropReference);
    }
  }
  if (!examination.target().is_tensorflow || !judged.place.function.empty()) return;
  const auto is_gone = [&](std::string_view leader) {
    return examination.graph().index().FindOrNull(leader) == nullptr;
  };
  if (std::ranges::none_of(ColocationLeaders(judged.definition->attrs), is_gone)) return;
  examination.Report({.cause = Cause::kColocation,
                      .summary = "nodes are colocated with one that the graph no longer has",
                      .why = "Pruning removed it, and TensorFlow's importer refuses the hint.",
                      .advice = "Remove the attribute '_class'."},
                     judged, [](const PatchSite& site) {
                       Patch patch{.description = "drops the colocation",
                                   .nodes = {*site.node.definition}};
                       patch.nodes[0].attrs.Erase("_class");
                       return patch;
                     });
}

}  // namespace

void ExamineNodes(Examination& examination) {
  const JudgedGraph& graph = examination.graph();
  // The nodes that inlining adds check the arguments of their call.
  for (const Node* node : graph.graph().nodes()) {
    const JudgedNode* judged = graph.Find(node->name());
    if (judged != nullptr) ExamineDefect(examination, *judged, *node);
  }
  for (const JudgedNode& judged : graph.nodes()) {
    if (judged.is_bound()) ExamineShapes(examination, judged);
    ExamineLeftovers(examination, judged);
  }
}

}  // namespace thaw::impl
