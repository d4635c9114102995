#include "kernels/cuda/containers/item_op.h"

#include "kernels/cuda/device/op.h"

namespace thaw::impl::gpu {
namespace {

void ShareItemKernel(Registry& registry, const OpSchema& schema) {
  GpuOp op(registry, schema.name);
  for (const AttrSchema& attr : schema.attrs) {
    if (attr.kind == AttrKind::kType) op.Only(attr.name, kAnyType - DType::kString);
  }
  for (const auto* args : {&schema.inputs, &schema.outputs}) {
    for (const ArgSchema& arg : *args) {
      if (kPlain.contains(arg.dtype) || arg.type_attr == "shape_type") op.OnHost(arg.name);
    }
  }
  op.SameAsCpu();
}

}  // namespace

void ShareItemKernels(Registry& registry, std::initializer_list<std::string_view> ops) {
  for (std::string_view op : ops) {
    const OpSchema* schema = registry.FindOp(op);
    if (schema == nullptr) return registry.Report(NotFound("there is no op ", op));
    ShareItemKernel(registry, *schema);
  }
}

}  // namespace thaw::impl::gpu
