#include "runtime/diagnosis/target.h"

#include <algorithm>
#include <limits>

#include "core/nearest_dtype.h"
#include "graph/pin.h"

namespace thaw::impl {
namespace {

std::vector<DTypeMiss> MissesOf(const KernelDef& kernel, const Attrs& attrs) {
  std::vector<DTypeMiss> misses;
  for (const auto& [name, allowed] : kernel.constraints) {
    const Attr* attr = attrs.Find(name);
    if (attr == nullptr || attr->kind() != AttrKind::kType) continue;
    for (DType dtype : attr->is_list() ? attr->list<DType>() : std::vector{attr->get<DType>()}) {
      if (allowed.contains(dtype)) continue;
      misses.push_back({name, dtype, allowed - DType::kInvalid, NearestDType(dtype, allowed)});
      break;
    }
  }
  return misses;
}

int DistanceOf(const std::vector<DTypeMiss>& misses) {
  constexpr int kFar = 1000;  // More than any CastDistance.
  int distance = 0;
  for (const DTypeMiss& miss : misses) {
    distance +=
        2 * kFar + CastDistance(miss.found, miss.nearest.value_or(DType::kInvalid)).value_or(kFar);
  }
  return distance;
}

// TensorFlow has a kernel for each dtype, so what an attribute allows is spread over many.
void GatherAllowed(const std::vector<const KernelDef*>& kernels, const Attrs& attrs,
                   KernelVerdict& verdict) {
  for (const KernelDef* kernel : kernels) {
    const std::vector<DTypeMiss> misses = MissesOf(*kernel, attrs);
    if (kernel->device != verdict.device || misses.size() != verdict.misses.size()) continue;
    for (DTypeMiss& nearest : verdict.misses) {
      const auto same = std::ranges::find(misses, nearest.attr, &DTypeMiss::attr);
      if (same != misses.end()) nearest.allowed = nearest.allowed | same->allowed;
    }
  }
}

}  // namespace

bool Target::SpeaksOf(const std::string& op) const {
  return !is_partial || !kernels.KernelsOf(op).empty() || left_out.contains(op) ||
         unregistered.contains(op);
}

std::string Target::WhyAbsent(const std::string& pin) const {
  const std::optional<DevicePin> parsed = DevicePin::Parse(pin);
  if (!parsed) return "That is not the name of a device.";
  if (is_partial && !gpus) return "";
  const int index = parsed->index.value_or(0);
  if (parsed->type == kGpu && gpus && index >= *gpus) {
    return *gpus == 0 ? "It has no GPU." : Cat("It has ", Count(*gpus, "GPU"), ", counted from 0.");
  }
  if (parsed->type == kCpu && index > 0) return "It has one CPU device, CPU:0.";
  if (!parsed->type.empty() && parsed->type != kCpu && parsed->type != kGpu) {
    return Cat("It has no ", parsed->type, ".");
  }
  return parsed->is_remote ? "That is another process of a cluster." : "";
}

KernelVerdict JudgeKernel(const Target& target, const std::string& op, const Attrs& attrs,
                          const std::string& device) {
  const std::string preferred(target.MayHaveGpu() ? kGpu : kCpu);
  if (!target.SpeaksOf(op)) return {.device = device.empty() ? preferred : device};
  const std::vector<const KernelDef*> kernels = target.kernels.KernelsOf(op);
  if (kernels.empty()) {
    return {.cause = target.left_out.contains(op) ? Cause::kLeftOut : Cause::kUnknownOp};
  }
  KernelVerdict verdict{.cause = Cause::kOtherDevice, .device = device};
  int least = std::numeric_limits<int>::max();
  for (const KernelDef* kernel : kernels) {
    std::vector<DTypeMiss> misses = MissesOf(*kernel, attrs);
    if (misses.empty() && std::ranges::count(verdict.elsewhere, kernel->device) == 0) {
      verdict.elsewhere.push_back(kernel->device);
    }
    const bool is_usable = device.empty() ? kernel->device == kCpu || kernel->device == preferred
                                          : kernel->device == device;
    const int distance = 2 * DistanceOf(misses) + (kernel->device == preferred ? 0 : 1);
    if (!is_usable || distance >= least) continue;
    least = distance;
    verdict.cause = misses.empty() ? std::nullopt : std::optional(Cause::kDType);
    verdict.device = kernel->device;
    verdict.misses = std::move(misses);
  }
  if (verdict.cause == Cause::kDType) GatherAllowed(kernels, attrs, verdict);
  return verdict;
}

std::string DeviceTypeOf(const std::string& pin) {
  return DevicePin::Parse(pin).value_or(DevicePin()).type;
}

}  // namespace thaw::impl
