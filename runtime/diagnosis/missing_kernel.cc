#include "runtime/diagnosis/missing_kernel.h"

#include <algorithm>

#include "core/nearest_dtype.h"
#include "graph/foreign_ops.h"
#include "runtime/diagnosis/rewrites.h"

namespace thaw::impl {
namespace {

std::string AdviceOnForeignOp(const Target& target, std::string_view what) {
  if (what.find("input pipeline") != std::string_view::npos) {
    return "Cut the pipeline off with --feed, which thaw doctor, run and export all take.";
  }
  return Cat("Fetch only what does not need it, or ",
             target.is_tensorflow ? "load the library that defines it before the graph."
                                  : "supply the op in a plugin. `thaw plugin new` starts one.");
}

std::vector<std::string> DevicesWithKernels(const Target& target, const std::string& op) {
  std::vector<std::string> devices;
  for (const KernelDef* kernel : target.kernels.KernelsOf(op)) {
    if (std::ranges::count(devices, kernel->device) == 0) devices.push_back(kernel->device);
  }
  return devices;
}

// TensorFlow 1 runs all of a function on its caller's device, and in a loop a moved node costs two
// copies in each iteration. Elsewhere, moving it is the smallest change.
std::optional<Patch> MendKernel(const PatchSite& site, const KernelVerdict& verdict) {
  const JudgedNode& node = site.node;
  const KernelVerdict anywhere = JudgeKernel(site.target, node.op(), node.attrs, "");
  std::optional<Patch> move;
  if (anywhere.fits()) move = PinPatch(node, PinOnDevice(node.pin, anywhere.device));
  if (move && node.place.loops.empty() && node.place.function.empty()) return move;
  if (std::optional<Patch> respelt = SpellWithOtherOps(site)) return respelt;
  std::optional<Patch> cast = CastAround(site, verdict.misses);
  return cast && (cast->warning.empty() || !move) ? cast : move;
}

}  // namespace

Finding ExplainMissingOps(const Target& target, const Registry& registry,
                          const std::vector<std::string>& ops) {
  const std::string names = Join(ops, ", ");
  const bool is_one = ops.size() == 1;
  const bool thaw_has = !target.is_this_process && std::ranges::all_of(ops, [&](const auto& op) {
    return registry.FindOp(op);
  });
  const std::string in_thaw = thaw_has ? Cat(" thaw runs ", is_one ? "it." : "them.") : "";
  if (target.left_out.contains(ops[0])) {
    Finding finding{.cause = Cause::kLeftOut,
                    .summary = Cat(names, is_one ? " is" : " are", " left out of this build")};
    finding.why = target.is_this_process
                      ? kLeftOutOfBuild
                      : "The op exists, but the target has no kernel for it: its build is trimmed, "
                        "older than the op, or lacks the only device that runs it.";
    finding.advice = Cat("Use a build that has ", is_one ? "it." : "them.", in_thaw);
    return finding;
  }
  const std::string_view what = DescribeForeignOp(ops[0]);
  Finding finding{.cause = Cause::kUnknownOp,
                  .summary = Cat("no such op in ", target.noun(), ": ", names),
                  .why = is_one ? ExplainUnknownOp(ops[0], registry) : Cat("Each ", what, "."),
                  .advice = AdviceOnForeignOp(target, what)};
  if (thaw_has) {
    finding.why = "The target is older than the op, or was built without it.";
    finding.advice = Cat("Use a newer or fuller build.", in_thaw);
  } else if (finding.why.empty()) {
    finding.why = Cat("It is a custom op, or one of TensorFlow's that ", target.noun(), " lacks.");
  }
  return finding;
}

Finding ExplainMissingKernel(const Target& target, const std::string& op,
                             const KernelVerdict& verdict, const std::string& pin) {
  Finding finding{.cause = *verdict.cause};
  std::vector<std::string> why;
  if (!pin.empty()) why.push_back(Cat("It is asked to run on '", pin, "'."));
  if (verdict.cause == Cause::kDType) {
    std::vector<std::string> found;
    std::vector<std::string> nearest;
    for (const DTypeMiss& miss : verdict.misses) {
      found.push_back(Cat(miss.attr, "=", miss.found));
      if (miss.nearest) nearest.push_back(Cat(miss.attr, "=", *miss.nearest));
      why.push_back(DescribeDTypeMiss(miss.attr, miss.found, miss.allowed) + ".");
    }
    finding.summary = Cat(op, " has no ", verdict.device, " kernel for ", Join(found, ", "));
    finding.advice = nearest.size() == found.size()
                         ? Cat("Build the node with ", Join(nearest, ", "), ".")
                         : "Build the node with a dtype that it takes.";
  } else {
    const std::string devices = Join(DevicesWithKernels(target, op), " and ");
    finding.summary = Cat(op, " runs only on another device: the ", devices);
    why.push_back(pin.empty() ? Cat("There is no ", devices, " in ", target.noun(), ".")
                              : Cat("The op has no ", verdict.device, " kernel."));
    finding.advice = Cat("Run the graph where there is a ", devices, ".");
  }
  if (!verdict.elsewhere.empty() && (verdict.cause == Cause::kDType || !pin.empty())) {
    const std::string& other = verdict.elsewhere[0];
    why.push_back(Cat("A ", other, " kernel that fits exists."));
    if (!pin.empty() && (other == kCpu || target.MayHaveGpu())) {
      finding.advice = Cat("Pin the node to the ", other, ".");
    }
  }
  finding.why = Join(why, " ");
  return finding;
}

void ReportMissingKernel(Examination& examination, const JudgedNode& node, const std::string& pin,
                         bool is_error) {
  const KernelVerdict verdict =
      JudgeKernel(examination.target(), node.op(), node.attrs, DeviceTypeOf(pin));
  if (verdict.cause != Cause::kDType && verdict.cause != Cause::kOtherDevice) return;
  Finding finding = ExplainMissingKernel(examination.target(), node.op(), verdict, pin);
  if (!is_error) {
    finding = {
        .cause = Cause::kOtherDevice,
        .is_error = false,
        .summary = Cat("nodes that are pinned to the ", verdict.device, " have no kernel there"),
        .why = "A pin is only a hint, so they run on another device.",
        .advice = "--strict-placement gives the reason for each op."};
  }
  if (verdict.cause == Cause::kOtherDevice && pin.empty() &&
      examination.registry().FindKernel(node.op(), kCpu, node.attrs).kernel != nullptr) {
    finding.advice += " thaw runs it on the CPU.";
  }
  examination.Report(std::move(finding), node,
                     [verdict](const PatchSite& site) { return MendKernel(site, verdict); });
}

}  // namespace thaw::impl
