#include "runtime/memory/stand_in.h"

#include <algorithm>

namespace thaw::impl {
namespace {

// Old ops declare their handles as strings.
bool HasHandles(const OpCall& call) {
  const auto is_handle = [](DType dtype) { return kHandles.contains(dtype); };
  const auto is_old_handle = [](const ArgSchema& arg) { return arg.name.ends_with("handle"); };
  return std::ranges::any_of(call.input_types, is_handle) ||
         std::ranges::any_of(call.output_types, is_handle) ||
         std::ranges::any_of(call.op->inputs, is_old_handle) ||
         std::ranges::any_of(call.op->outputs, is_old_handle);
}

}  // namespace

Status StandInKernel::Prepare(PrepareContext& context) {
  const OpCall& call = context.call();
  const Registry& registry = *host_.registry;
  has_handles_ = HasHandles(call);
  const KernelDef* on_cpu =
      real_.device == kCpu ? &real_ : registry.FindKernel(real_.op, kCpu, call.attrs).kernel;
  if (on_cpu == nullptr || !on_cpu->factory) return OkStatus();

  if (on_cpu->source.empty()) {
    const KernelDef* on_gpu = registry.FindKernel(real_.op, kGpu, call.attrs).kernel;
    // A container of strings has no GPU kernel, but is no different.
    if (on_gpu == nullptr && has_handles_) on_gpu = registry.KernelsOf(real_.op).back();
    if (on_gpu != nullptr && host_.is_portable(*on_gpu)) portable_ = on_gpu;
  }
  cpu_kernel_ = on_cpu->Create(call);
  PrepareContext without_constants(call, cpu_, context.state(),
                                   std::vector<const Tensor*>(call.input_types.size()));
  return cpu_kernel_->Prepare(without_constants);
}

Status StandInKernel::Run(KernelContext& context) const {
  if (cpu_kernel_ == nullptr) return Unimplemented("it has no CPU kernel");
  return cpu_kernel_->Run(context);
}

Registry WithStandIns(const MemoryHost& host, Device& cpu) {
  Registry registry = *host.registry;
  for (std::string_view op : host.registry->OpNames()) {
    const std::vector<const KernelDef*> kernels = host.registry->KernelsOf(op);
    for (const KernelDef* real : kernels) registry.RemoveKernels(op, real->device);
    for (const KernelDef* real : kernels) {
      KernelDef stand_in = *real;
      if (real->factory) {
        stand_in.widenings.clear();
        stand_in.factory = [real, &host, &cpu] {
          return std::make_unique<StandInKernel>(*real, host, cpu);
        };
      }
      registry.AddKernel(std::move(stand_in));
    }
  }
  return registry;
}

}  // namespace thaw::impl
