#include "api/access.h"

#include "api/internal/exchange.h"
#include "core/printable.h"

namespace thaw::impl {

thaw::Tensor ApiAccess::Wrap(Tensor tensor, std::shared_ptr<const void> owner) {
  thaw::Tensor wrapped;
  wrapped.impl_ =
      std::make_shared<thaw::Tensor::Impl>(thaw::Tensor::Impl{std::move(tensor), std::move(owner)});
  return wrapped;
}

thaw::Graph ApiAccess::Wrap(Model model) {
  thaw::Graph wrapped;
  wrapped.impl_ = std::make_shared<thaw::Graph::Impl>(thaw::Graph::Impl{
      std::make_shared<SharedModel>(std::make_shared<const Model>(std::move(model)))});
  return wrapped;
}

thaw::DType PublicType(DType dtype) {
  // Both enums have TensorFlow's numbers.
  return kHandles.contains(dtype) ? thaw::DType::kOther
                                  : static_cast<thaw::DType>(ExchangeType(dtype));
}

void ThrowIfError(const Status& status) {
  if (status.ok()) return;
  throw Error(static_cast<ErrorCode>(status.code()), PrintableLines(MessageOf(status)));
}

}  // namespace thaw::impl

const char* thaw::Version() { return THAW_VERSION; }
