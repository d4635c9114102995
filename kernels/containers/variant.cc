#include "kernels/containers/variant.h"

#include <algorithm>

namespace thaw::impl {

VariantValue::~VariantValue() = default;

Status VariantValue::Adopt(Tensor& item) {
  constexpr int kMostDepth = 100;
  if (item.is_transient()) item = item.Clone();
  if (item.dtype() != DType::kVariant) return OkStatus();
  for (const ObjectPtr& object : item.values<ObjectPtr>()) {
    const auto* inner = dynamic_cast<const VariantValue*>(object.get());
    if (inner != nullptr) depth = std::max(depth, inner->depth + 1);
  }
  THAW_REQUIRE(depth <= kMostDepth, "lists and optionals nest more than ", kMostDepth, " deep");
  return OkStatus();
}

}  // namespace thaw::impl
