#include "runtime/device_step.h"

#include "core/variable.h"

namespace thaw::impl {
namespace {

std::string MemoryName(const Device* device) {
  return device != nullptr ? ToString(device->name()) : "the host";
}

}  // namespace

Status BeginDeviceStep(const Step& step, const KernelContext& context,
                       std::span<Device* const> devices) {
  step.device->BeginNode(step.call.name);
  const OpSchema& op = *step.call.op;
  if (op.Is(kWritesState)) {
    // On the CPU a bad index ends the run before anything is stored, and so it must here.
    for (Device* device : devices) THAW_RETURN_IF_ERROR(device->FinishChecks());
  }
  for (int i = 0; i < context.num_inputs(); ++i) {
    const Tensor& input = context.input(i);
    const std::optional<Device*>& wanted = step.input_memory[i];
    if (auto* variable = ObjectOf<Variable>(input)) {
      if (op.Is(kReadsState) || op.Is(kWritesState)) variable->MoveTo(step.device->memory());
    } else if (wanted && *wanted != input.device() && input.size() > 0 &&
               kPlain.contains(input.dtype())) {
      return Internal("a copy is missing: input ", i, " is on ", MemoryName(input.device()),
                      ", but the kernel takes it on ", MemoryName(*wanted));
    }
  }
  return OkStatus();
}

void EndDeviceStep(const Step& step, std::span<Tensor> outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].device() != step.output_memory[i]) {
      outputs[i] = outputs[i].On(step.output_memory[i]);
    }
  }
}

}  // namespace thaw::impl
