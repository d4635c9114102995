// What stands behind the classes of the public header.
#ifndef THAW_API_ACCESS_H_
#define THAW_API_ACCESS_H_

#include <memory>
#include <utility>

#include "runtime/session.h"
#include "thaw/thaw.h"

// A nested class would otherwise be exported with the class around it.
#define THAW_HIDDEN __attribute__((visibility("hidden")))

namespace thaw {

struct THAW_HIDDEN Tensor::Impl {
  // It borrows the caller's elements without their owner, so that a session copies what it keeps.
  impl::Tensor tensor;
  std::shared_ptr<const void> owner;
};

struct THAW_HIDDEN Graph::Impl {
  std::shared_ptr<impl::SharedModel> model;
};

struct THAW_HIDDEN SessionOptions::Impl {
  impl::SessionOptions options;
};

namespace impl {

struct ApiAccess {
  static thaw::Tensor Wrap(Tensor tensor, std::shared_ptr<const void> owner = nullptr);
  static thaw::Graph Wrap(Model model);
  static const Tensor& Open(const thaw::Tensor& tensor) { return tensor.impl_->tensor; }
  static const SessionOptions& Open(const thaw::SessionOptions& options) {
    return options.impl_->options;
  }
  static std::shared_ptr<const SharedModel> Open(const thaw::Graph& graph) {
    return graph.impl_->model;
  }
};

// The public name of the type in which `dtype` is fed and fetched.
thaw::DType PublicType(DType dtype);

// Throws thaw::Error.
void ThrowIfError(const Status& status);

template <typename T>
T ValueOrThrow(StatusOr<T> result) {
  ThrowIfError(result.status());
  return *std::move(result);
}

}  // namespace impl
}  // namespace thaw

#endif  // THAW_API_ACCESS_H_
