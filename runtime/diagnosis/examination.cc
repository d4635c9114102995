#include "runtime/diagnosis/examination.h"

#include <set>

#include "graph/extract.h"
#include "runtime/export/prune.h"

namespace thaw::impl {
namespace {

Request RequestOf(const Signature& signature) {
  std::set<std::string> feeds;
  for (const auto& [key, input] : signature.inputs) feeds.insert(FullTensorName(input.tensor));
  Request request{.feeds = {feeds.begin(), feeds.end()}};
  for (const auto& [key, output] : signature.outputs) request.fetches.push_back(output.tensor);
  return request;
}

}  // namespace

Examination::Examination(const Model& model, const Registry& registry, const Target& target,
                         const Request& request)
    : model_(model),
      target_(target),
      is_whole_graph_(IsWholeGraph(request)),
      graph_(model.graph, registry, is_whole_graph_ ? WholeGraphRequest(model.graph) : request) {
  FindRuns();
  for (const auto check : {ExamineKernels, ExamineNodes, ExaminePlacement, ExamineState,
                           ExamineTrainingMode, ExamineLoops}) {
    check(*this);
  }
}

void Examination::FindRuns() {
  if (!is_whole_graph_ || model_.signatures.empty()) {
    runs_ = {graph_.request()};
    return;
  }
  needed_.emplace();
  const auto add = [&](const std::string& title, Request run) {
    const StatusOr<Graph> graph = Extract(graph_.source(), graph_.index(), registry(), run);
    if (!graph.ok()) {
      return Report({.summary = Cat(title, " cannot run"), .why = Cat(MessageOf(graph.status()))});
    }
    for (const Node* node : graph->nodes()) {
      if (!node->Is("_Feed") && !node->Is("_Fetch")) needed_->insert(node->name());
    }
    runs_.push_back(std::move(run));
  };
  for (const auto& [key, signature] : model_.signatures) {
    add(Cat("signature '", key, "'"), RequestOf(signature));
  }
  if (!model_.init_ops.empty()) add("the model's initialiser", {.targets = model_.init_ops});
}

bool Examination::IsNeeded(const JudgedNode& node) const {
  if (needed_) return needed_->contains(node.place.inlined_name);
  // Nobody fetches what a graph logs for TensorBoard unless they say so.
  return !is_whole_graph_ || !node.op().ends_with("Summary");
}

void Examination::Report(Finding finding, const JudgedNode& node, const Rewrite& rewrite) {
  // TensorFlow finds a kernel and a device for every node when a session opens.
  const bool stops_loading = target_.is_tensorflow && finding.cause != Cause::kShapeConflict &&
                             finding.cause != Cause::kUninitialized &&
                             finding.cause != Cause::kLayout;
  if (finding.is_error && !stops_loading && !IsNeeded(node)) {
    finding.is_error = false;
    finding.advice =
        "The model's results do not need this, so it stops only a run that asks for it.";
  }
  NodeNames names(std::vector<NodeDef>{});
  if (const auto patch = rewrite ? rewrite({node, graph_, target_, names}) : std::nullopt) {
    finding.remedy = patch->description;
    if (!patch->warning.empty()) finding.remedy += Cat("; ", patch->warning);
    repairs_.push_back({&node, rewrite});
  }
  findings_.Add(finding, node.place);
}

}  // namespace thaw::impl
