// Does the target have each node's op, and a kernel for its attributes?
#include <algorithm>

#include "graph/check.h"
#include "graph/foreign_ops.h"
#include "runtime/diagnosis/missing_kernel.h"
#include "runtime/diagnosis/rewrites.h"

namespace thaw::impl {
namespace {

// Ops with the same key are missing for the same reason.
std::string ReasonKey(const Target& target, const std::string& op) {
  if (target.left_out.contains(op)) return "";
  const std::string_view what = DescribeForeignOp(op);
  return what.empty() ? op : std::string(what);
}

void ReportMissingOps(Examination& examination, const std::vector<const JudgedNode*>& nodes) {
  const Target& target = examination.target();
  const auto key_of = [&](const JudgedNode& node) {
    return Cat(examination.IsNeeded(node) || target.is_tensorflow, ReasonKey(target, node.op()));
  };
  std::map<std::string, std::set<std::string>> ops;
  for (const JudgedNode* node : nodes) ops[key_of(*node)].insert(node->op());
  std::map<std::string, Finding> findings;
  auto around = TensorsToFeedAround(examination.graph().graph());
  for (const auto& [key, names] : ops) {
    constexpr size_t kMostFeeds = 6;
    findings[key] = ExplainMissingOps(target, examination.registry(), {names.begin(), names.end()});
    std::set<std::string> feeds;
    for (const std::string& op : names) feeds.insert(around[op].begin(), around[op].end());
    if (feeds.empty() || feeds.size() > kMostFeeds) continue;
    findings[key].advice += Cat(" To go around it, feed '", Join(feeds, "', '"), "'.");
  }
  for (const JudgedNode* node : nodes) {
    examination.Report(findings[key_of(*node)], *node, SpellWithOtherOps);
  }
}

// The placer judges the pins of the other nodes.
std::string PinToJudge(const Target& target, const JudgedNode& node) {
  const auto logged = target.call_devices.find(node.op());
  if (logged != target.call_devices.end() && !node.place.function.empty() &&
      DeviceTypeOf(node.pin).empty()) {
    return logged->second;
  }
  const bool is_foreign = !node.is_bound() && target.is_tensorflow;
  return is_foreign && target.WhyAbsent(node.pin).empty() ? node.pin : "";
}

void ExamineLayout(Examination& examination, const JudgedNode& node) {
  const Target& target = examination.target();
  if (!target.is_tensorflow || !IsChannelsFirst(node)) return;
  const bool is_pinned_to_cpu = DeviceTypeOf(node.pin) == kCpu;
  if (!target.refuses_channels_first) {
    if (!target.SpeaksOf(node.op())) return;
    if (!is_pinned_to_cpu && JudgeKernel(target, node.op(), node.attrs, "").device != kCpu) return;
  }
  Finding finding{
      .cause = Cause::kLayout,
      .summary = "channels first (NCHW) on TensorFlow's CPU",
      .why =
          "Its own CPU kernels take only NHWC. Builds with oneDNN take NCHW for some "
          "ops, on x86 and unless that is switched off.",
      .advice = "Build the model with channels last, or run it on a GPU. thaw takes both."};
  if (node.op().starts_with("FusedBatchNorm") && !target.refuses_channels_first) {
    finding.is_error = false;
    finding.why = "TensorFlow 1 refuses that in batch norm; recent versions take it.";
  }
  examination.Report(std::move(finding), node, PutChannelsLast);
}

void ExamineLoggedNode(Examination& examination, const JudgedNode& node) {
  const auto& host_only = examination.target().host_only_nodes;
  const auto logged = host_only.find(node.place.inlined_name);
  if (logged == host_only.end() || DeviceTypeOf(node.pin) != kGpu) return;
  examination.Report({.cause = Cause::kColocation,
                      .summary = "nodes that are pinned to a GPU cannot run there",
                      .why = logged->second,
                      .advice = "Pin them to the CPU, or allow soft placement."},
                     node, [](const PatchSite& site) {
                       return PinPatch(site.node, PinOnDevice(site.node.pin, kCpu));
                     });
}

}  // namespace

void ExamineKernels(Examination& examination) {
  const Target& target = examination.target();
  std::vector<const JudgedNode*> without_op;
  for (const JudgedNode& node : examination.graph().nodes()) {
    if (examination.graph().source().functions.contains(node.op())) continue;
    if (target.is_this_process && node.node == nullptr) continue;
    const KernelVerdict verdict = JudgeKernel(target, node.op(), node.attrs, "");
    // The planner's own ops have rows in thaw's table, but no file may use them.
    const bool is_refused =
        target.is_this_process && absl::IsNotFound(node.node->defect) && node.op().starts_with('_');
    if (verdict.cause == Cause::kUnknownOp || verdict.cause == Cause::kLeftOut || is_refused) {
      without_op.push_back(&node);
      continue;
    }
    ReportMissingKernel(examination, node, verdict.fits() ? PinToJudge(target, node) : "",
                        /*is_error=*/true);
    ExamineLayout(examination, node);
    ExamineLoggedNode(examination, node);
  }
  ReportMissingOps(examination, without_op);
}

}  // namespace thaw::impl
