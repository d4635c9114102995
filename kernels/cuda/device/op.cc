#include "kernels/cuda/device/op.h"

#include <algorithm>
#include <utility>

#include "kernels/cuda/device/shared_factory.h"

namespace thaw::impl::gpu {
namespace {

class GpuFunctionKernel final : public Kernel {
 public:
  explicit GpuFunctionKernel(KernelFunction function) : function_(function) {}
  Status Run(KernelContext& context) const override { return function_(context); }

 private:
  KernelFunction function_;
};

Status CheckNames(const KernelDef& kernel, const OpSchema& op) {
  for (const std::string& name : kernel.host_memory) {
    THAW_REQUIRE(std::ranges::count(op.inputs, name, &ArgSchema::name) +
                         std::ranges::count(op.outputs, name, &ArgSchema::name) >
                     0,
                 "it has no argument '", name, "'");
  }
  for (const TypeConstraint& constraint : kernel.constraints) {
    THAW_REQUIRE(op.FindAttr(constraint.attr), "it has no attribute '", constraint.attr, "'");
  }
  return OkStatus();
}

}  // namespace

GpuOp::GpuOp(Registry& registry, std::string_view op)
    : registry_(registry), kernel_{.op = std::string(op), .device = std::string(kGpu)} {}

GpuOp& GpuOp::Only(std::string_view type_attr, DTypeSet allowed) {
  kernel_.constraints.push_back({std::string(type_attr), allowed});
  return *this;
}

GpuOp& GpuOp::OnHost(std::string_view args) {
  while (!args.empty()) {
    const std::string_view name = args.substr(0, args.find(' '));
    kernel_.host_memory.emplace_back(name);
    args = Trim(args.substr(name.size()));
  }
  return *this;
}

GpuOp& GpuOp::Hides(HiddenBytesFunction function) {
  kernel_.hidden_bytes = function;
  return *this;
}

void GpuOp::Kernel(KernelFunction function) { Kernel<GpuFunctionKernel>(function); }

void GpuOp::SameAsCpu() {
  const KernelDef* cpu = registry_.FindKernel(kernel_.op, kCpu, {}).kernel;
  if (cpu != nullptr && cpu->factory) return Add(SharedFactory{cpu->factory});
  registry_.Report(NotFound(kernel_.op, " has no CPU kernel for a GPU to share"));
}

void GpuOp::Add(KernelFactory factory) {
  const OpSchema* op = registry_.FindOp(kernel_.op);
  const Status names = op != nullptr ? CheckNames(kernel_, *op) : NotFound("there is no such op");
  if (!names.ok()) return registry_.Report(WithContext(names, Cat("the GPU's ", kernel_.op)));
  for (const AttrSchema& attr : op->attrs) {
    if (attr.kind != AttrKind::kType) continue;
    const auto given = std::ranges::find(kernel_.constraints, attr.name, &TypeConstraint::attr);
    if (given != kernel_.constraints.end()) {
      given->allowed = given->allowed & attr.allowed_types;
    } else {
      kernel_.constraints.push_back({attr.name, kPlain & attr.allowed_types});
    }
  }
  kernel_.factory = std::move(factory);
  registry_.AddKernel(std::move(kernel_));
}

}  // namespace thaw::impl::gpu
