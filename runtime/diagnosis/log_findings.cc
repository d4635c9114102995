#include "runtime/diagnosis/log_findings.h"

#include <algorithm>

#include "runtime/diagnosis/missing_kernel.h"

namespace thaw::impl {
namespace {

using LogKind = LoggedError::Kind;

std::string WhyHostOnly(const LoggedError& error) {
  if (error.host_only_ops.empty()) return "The log says that no GPU kernel fits.";
  return Cat("They share a device with ", Join(error.host_only_ops, ", "),
             ", for which the log shows no GPU kernel that fits.");
}

Finding ExplainRnnFailure(const LoggedError& error) {
  Finding finding{
      .cause = Cause::kRnnFailure,
      .summary = Cat("cuDNN failed in ", error.op),
      .why =
          "The message hides the cause. Most often the GPU is out of memory, as the layer's "
          "reserve space grows with batch times length. Old versions also failed on a batch of "
          "uneven lengths after a full one, until 1.15.4."};
  std::string shape = "BATCH,TIME,...";
  if (const std::vector<int64_t>& sizes = error.rnn_sizes; sizes.size() >= 6) {
    finding.summary += Cat(": ", Count(sizes[0], "layer"), " of ", sizes[2], " units, batch ",
                           sizes[5], ", length ", sizes[4]);
    shape = Cat(sizes[5], ",", sizes[4], ",...");
  }
  finding.advice = Cat(
      "For the largest batch that fits: thaw memory MODEL --target TRAIN_OP --shape INPUT=", shape,
      " --limit 11GiB");
  return finding;
}

// For a message that lists too little for a verdict.
Finding ExplainBareMessage(const LoggedError& error, const Target& target) {
  const std::string op = error.op.empty() ? "the node" : error.op;
  Finding finding{.cause = Cause::kOtherDevice};
  if (const std::string why = target.WhyAbsent(error.pin); !why.empty()) {
    return {.cause = Cause::kAbsentDevice,
            .summary = Cat("nodes are pinned to '", error.pin, "', which the target lacks"),
            .why = why,
            .advice = "Clear the pins, or allow soft placement."};
  }
  if (error.kind == LogKind::kCannotAssign) {
    finding.cause = Cause::kColocation;
    finding.summary = Cat(op, " cannot run ",
                          error.pin.empty() ? "where it is placed" : Cat("on '", error.pin, "'"));
    finding.why = error.lacks_gpu_kernel || !error.host_only_ops.empty()
                      ? WhyHostOnly(error)
                      : "Its pin, or that of a node that it is colocated with, cannot be met.";
    finding.advice = "Pin the node and its group to the CPU, or allow soft placement.";
    return finding;
  }
  finding.cause = Cause::kDType;
  finding.summary = Cat("no kernel of the target fits ", op);
  finding.why = "The log lacks the node's dtypes, or some of the registered kernels.";
  finding.advice =
      "Give the whole message, or judge the model with --kernels and that runtime's table.";
  return finding;
}

Finding ExplainMessage(const LoggedError& error, const Target& target, const Registry& registry) {
  if (error.kind == LogKind::kRnnFailure) return ExplainRnnFailure(error);
  if (error.kind == LogKind::kChannelsFirst) {
    return {.cause = Cause::kLayout,
            .summary = "channels first (NCHW) on TensorFlow's CPU",
            .why = "Its CPU kernels take only NHWC.",
            .advice = "Build the model with channels last, or run it on a GPU. thaw takes both."};
  }
  const std::string pin = target.WhyAbsent(error.pin).empty() ? error.pin : "";
  const KernelVerdict verdict = JudgeKernel(target, error.op, error.attrs, DeviceTypeOf(pin));
  if (verdict.fits()) return ExplainBareMessage(error, target);
  if (verdict.cause == Cause::kUnknownOp || verdict.cause == Cause::kLeftOut) {
    return ExplainMissingOps(target, registry, {error.op});
  }
  return ExplainMissingKernel(target, error.op, verdict, pin);
}

}  // namespace

void CompleteFromModel(std::vector<LoggedError>& errors, const GraphDef& graph) {
  for (LoggedError& error : errors) {
    const auto node = std::ranges::find(graph.nodes, error.node, &NodeDef::name);
    if (error.op.empty() && node != graph.nodes.end()) error.op = node->op;
  }
}

Target TargetOfLog(const std::vector<LoggedError>& errors) {
  Target target{.name = "the TensorFlow of the log", .is_tensorflow = true, .is_partial = true};
  for (const LoggedError& error : errors) {
    if (error.gpus) target.gpus = error.gpus;
    if (error.kind == LogKind::kUnregisteredOp) target.unregistered.insert(error.op);
    if (error.kind == LogKind::kChannelsFirst) target.refuses_channels_first = true;
    if (error.kind == LogKind::kNoKernelThere && DeviceTypeOf(error.pin) == kGpu) {
      target.call_devices[error.op] = error.pin;
    }
    const bool lists_kernels = error.kernels && !error.op.empty();
    if (lists_kernels) {
      if (error.kernels->empty()) target.left_out.insert(error.op);
      for (KernelDef kernel : *error.kernels) {
        kernel.op = error.op;
        target.kernels.AddKernel(std::move(kernel));
      }
    }
    if (error.kind != LogKind::kCannotAssign || error.gpus == 0) continue;
    // The kernels explain it better, where the node itself is at fault.
    const bool is_explained =
        lists_kernels && !JudgeKernel(target, error.op, error.attrs, Cat(kGpu)).fits();
    if (is_explained || (!error.lacks_gpu_kernel && error.host_only_ops.empty())) continue;
    target.host_only_nodes[error.node] = WhyHostOnly(error);
    for (const std::string& member : error.members)
      target.host_only_nodes[member] = WhyHostOnly(error);
  }
  // A repeated message may be cut short.
  std::erase_if(target.left_out,
                [&](const auto& op) { return !target.kernels.KernelsOf(op).empty(); });
  return target;
}

std::vector<Finding> ExplainLog(const std::vector<LoggedError>& errors, const Target& target,
                                const Registry& registry) {
  Findings findings;
  for (const LoggedError& error : errors) {
    // Of the copies of a message, the one that says most stands for all.
    const auto detail = [](const LoggedError& each) {
      return std::ranges::distance(each.attrs) + std::ssize(each.host_only_ops) +
             (each.node.empty() ? 0 : 1) + (each.op.empty() ? 0 : 1);
    };
    const auto says_more = [&](const LoggedError& other) {
      const bool is_same = error.node.empty() ? other.op == error.op : other.node == error.node;
      return is_same && other.kind == error.kind && detail(other) > detail(error);
    };
    if (std::ranges::any_of(errors, says_more)) continue;
    const std::string op = error.kind == LogKind::kRnnFailure ? "" : error.op;
    findings.Add(ExplainMessage(error, target, registry),
                 {.name = error.node, .op = op, .inlined_name = error.node});
  }
  std::vector<Finding> sorted = findings.Sorted();
  for (Finding& finding : sorted) {
    std::erase_if(finding.nodes, [](const NodePlace& node) { return node.name.empty(); });
  }
  return sorted;
}

}  // namespace thaw::impl
