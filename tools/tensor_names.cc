#include "tools/tensor_names.h"

#include <algorithm>

#include "api/internal/signatures.h"

namespace thaw::impl {
namespace {

std::string WithPort(const std::string& name) {
  return TensorName::Parse(name).port ? name : name + ":0";
}

}  // namespace

StatusOr<std::string> TensorNames::Input(const std::string& name) const {
  return signature_ == nullptr ? WithPort(name) : Resolve(name, signature_->inputs, "input");
}

StatusOr<std::string> TensorNames::Output(const std::string& name) const {
  return signature_ == nullptr ? WithPort(name) : Resolve(name, signature_->outputs, "output");
}

StatusOr<std::string> TensorNames::Resolve(const std::string& name, const Keys& keys,
                                           std::string_view noun) const {
  const std::string_view node = TensorName::Parse(name).node;
  const bool is_node = std::any_of(model_.graph.nodes.begin(), model_.graph.nodes.end(),
                                   [&](const NodeDef& each) { return each.name == node; });
  const StatusOr<const SignatureTensor*> keyed = FindSignatureTensor(keys, name, noun);
  if (keyed.ok() && (keys_first_ || !is_node)) return WithPort((*keyed)->tensor);
  if (keys_first_ && !is_node) return keyed.status();
  return WithPort(name);
}

}  // namespace thaw::impl
