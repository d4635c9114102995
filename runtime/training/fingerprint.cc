#include "runtime/training/fingerprint.h"

#include <string>
#include <string_view>
#include <vector>

#include "core/io/crc32c.h"
#include "core/mapped_tensors.h"

namespace thaw::impl {
namespace {

uint32_t AddElements(const Tensor& tensor, uint32_t crc) {
  if (tensor.dtype() == DType::kString) {
    for (const std::string& text : tensor.values<std::string>()) crc = Crc32c(text, crc + 1);
  } else if (kPlain.contains(tensor.dtype())) {
    CheckStillMapped(tensor);
    crc = Crc32c({tensor.data<char>(), tensor.bytes()}, crc);
  }
  return crc;
}

uint32_t AddNodes(const std::vector<NodeDef>& nodes, uint32_t crc) {
  for (const NodeDef& node : nodes) {
    crc = Crc32c(Cat(node.name, "=", node.op, "(", Join(node.inputs, ","), ")", node.device), crc);
    uint32_t attributes = 0;  // A sum, as files keep them in no order.
    for (const auto& [name, attr] : node.attrs) {
      uint32_t own = Crc32c(Cat(name, "=", ToString(attr)));
      if (attr.kind() == AttrKind::kTensor && !attr.is_list())
        own = AddElements(attr.get<Tensor>(), own);
      attributes += own;
    }
    crc = Crc32c(Cat(attributes), crc);
  }
  return crc;
}

}  // namespace

uint32_t FingerprintOf(const Model& model) {
  uint32_t crc = AddNodes(model.graph.nodes, Crc32c(Join(model.update_ops, ",")));
  if (model.trainable) crc = Crc32c(Join(*model.trainable, ","), crc);
  for (const auto& [name, function] : model.graph.functions) {
    crc = AddNodes(function.nodes, Crc32c(name, crc));
    for (const auto& [result, tensor] : function.results) crc = Crc32c(tensor, crc);
  }
  return crc;
}

}  // namespace thaw::impl
