#include "core/registry.h"

#include <algorithm>
#include <utility>

#include "core/nearest_dtype.h"
#include "core/signature.h"

namespace thaw::impl {
namespace {

class FunctionKernel final : public Kernel {
 public:
  explicit FunctionKernel(KernelFunction function) : function_(function) {}
  Status Run(KernelContext& context) const override { return function_(context); }

 private:
  KernelFunction function_;
};

// Empty where the kernel fits.
std::string WhyNot(const KernelDef& kernel, std::string_view device, const Attrs& attrs) {
  std::vector<std::string> reasons;
  if (kernel.device != device) reasons.push_back(Cat("it runs only on ", kernel.device));
  for (const auto& [name, allowed] : kernel.constraints) {
    const Attr* attr = attrs.Find(name);
    if (attr == nullptr || attr->kind() != AttrKind::kType) continue;
    for (DType dtype : attr->is_list() ? attr->list<DType>() : std::vector{attr->get<DType>()}) {
      if (allowed.contains(dtype)) continue;
      reasons.push_back(DescribeDTypeMiss(name, dtype, allowed));
      break;
    }
  }
  return Join(reasons, "; ");
}

}  // namespace

std::unique_ptr<Kernel> KernelDef::Create(const OpCall& call) const {
  return WidenKernel(factory(), call, widenings);
}

bool KernelDef::IsOnHost(const ArgSchema& arg) const {
  return std::find(host_memory.begin(), host_memory.end(), arg.name) != host_memory.end();
}

OpBuilder Registry::Op(std::string_view signature) { return {*this, signature}; }

void Registry::AddOp(OpSchema op) {
  status_.Update(WithContext(CheckSignature(op), op.name));
  const std::string name = op.name;
  if (!ops_.emplace(name, std::make_shared<const OpSchema>(std::move(op))).second) {
    status_.Update(AlreadyExists("op ", name, " is declared twice"));
  }
}

void Registry::AddKernel(KernelDef kernel) {
  auto& kernels = kernels_[kernel.op];
  const auto higher = std::find_if(kernels.begin(), kernels.end(), [&](const auto& other) {
    return other->priority > kernel.priority;
  });
  kernels.insert(higher, std::make_shared<const KernelDef>(std::move(kernel)));
}

void Registry::RemoveKernels(std::string_view op, std::string_view device) {
  if (const auto found = kernels_.find(op); found != kernels_.end()) {
    std::erase_if(found->second, [&](const auto& kernel) { return kernel->device == device; });
  }
}

const OpSchema* Registry::FindOp(std::string_view name) const {
  const auto found = ops_.find(name);
  return found == ops_.end() ? nullptr : found->second.get();
}

KernelLookup Registry::FindKernel(std::string_view op, std::string_view device,
                                  const Attrs& attrs) const {
  KernelLookup lookup;
  const std::vector<const KernelDef*> kernels = KernelsOf(op);
  for (size_t i = kernels.size(); i-- > 0;) {
    std::string reason = WhyNot(*kernels[i], device, attrs);
    if (reason.empty()) return {.kernel = kernels[i]};
    lookup.rejections.push_back({kernels[i], std::move(reason)});
  }
  return lookup;
}

std::vector<std::string_view> Registry::OpNames() const {
  std::vector<std::string_view> names;
  names.reserve(ops_.size());
  for (const auto& entry : ops_) names.push_back(entry.first);
  return names;
}

std::vector<const KernelDef*> Registry::KernelsOf(std::string_view op) const {
  std::vector<const KernelDef*> kernels;
  if (const auto found = kernels_.find(op); found != kernels_.end()) {
    for (const auto& kernel : found->second) kernels.push_back(kernel.get());
  }
  return kernels;
}

Status ExplainMiss(const KernelLookup& lookup, std::string_view op, std::string_view device) {
  std::string text = Cat("no ", device, " kernel fits this ", op);
  if (lookup.rejections.empty()) text += ": the op has no kernel at all";
  for (const auto& [kernel, reason] : lookup.rejections) {
    text += Cat("\n  its ", kernel->device, " kernel: ", reason);
  }
  return NotFound(text);
}

OpBuilder::OpBuilder(Registry& registry, std::string_view signature)
    : registry_(&registry), status_(ParseSignature(signature, op_)) {}

OpBuilder::OpBuilder(OpBuilder&& other) noexcept
    : registry_(std::exchange(other.registry_, nullptr)),
      op_(std::move(other.op_)),
      kernel_(std::move(other.kernel_)),
      status_(std::move(other.status_)) {}

OpBuilder::~OpBuilder() {
  if (registry_ == nullptr) return;
  registry_->status_.Update(WithContext(status_, op_.name));
  // Spelling out the schema's own limits makes each kernel a complete row of a kernel table.
  for (const AttrSchema& attr : op_.attrs) {
    if (attr.kind != AttrKind::kType || attr.allowed_types == kAnyType) continue;
    if (std::none_of(kernel_.constraints.begin(), kernel_.constraints.end(),
                     [&](const TypeConstraint& given) { return given.attr == attr.name; })) {
      kernel_.constraints.push_back({attr.name, attr.allowed_types});
    }
  }
  kernel_.op = op_.name;
  if (kernel_.factory || op_.Is(kHandledByExecutor)) registry_->AddKernel(std::move(kernel_));
  registry_->AddOp(std::move(op_));
}

OpBuilder& OpBuilder::Attrs(std::string_view attrs) {
  status_.Update(ParseAttrs(attrs, op_));
  return *this;
}

OpBuilder& OpBuilder::Traits(OpTraits traits) {
  op_.traits = op_.traits | traits;
  return *this;
}

OpBuilder& OpBuilder::Shape(ShapeFunction function) {
  op_.shape_function = function;
  return *this;
}

OpBuilder& OpBuilder::Gradient(GradientFunction function) {
  op_.gradient = function;
  return *this;
}

OpBuilder& OpBuilder::Flops(FlopsFunction function) {
  op_.flops = function;
  return *this;
}

OpBuilder& OpBuilder::PrivateInput(std::string_view arg) {
  op_.private_input = arg;
  return *this;
}

OpBuilder& OpBuilder::Hides(HiddenBytesFunction function) {
  kernel_.hidden_bytes = function;
  return *this;
}

OpBuilder& OpBuilder::Kernel(KernelFunction function) { return Kernel<FunctionKernel>(function); }

OpBuilder& OpBuilder::KernelFrom(KernelFactory factory) {
  kernel_.factory = std::move(factory);
  return *this;
}

OpBuilder& OpBuilder::Only(std::string_view type_attr, DTypeSet allowed) {
  kernel_.constraints.push_back({std::string(type_attr), allowed});
  return *this;
}

OpBuilder& OpBuilder::ComputeAs(std::string_view type_attr, ComputeRule rule) {
  kernel_.widenings.push_back({std::string(type_attr), rule});
  return *this;
}

}  // namespace thaw::impl
