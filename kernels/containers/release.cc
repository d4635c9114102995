#include "kernels/containers/release.h"

#include <utility>
#include <vector>

namespace thaw::impl {

void Release(Tensor& tensor) {
  if (!kHandles.contains(tensor.dtype())) return;
  thread_local std::vector<Tensor>* waiting = nullptr;
  if (waiting != nullptr) {
    waiting->push_back(std::move(tensor));
    return;
  }
  std::vector<Tensor> handles;
  waiting = &handles;
  tensor.Reset();
  while (!handles.empty()) {
    const Tensor next = std::move(handles.back());  // Freeing it may add more.
    handles.pop_back();
  }
  waiting = nullptr;
}

}  // namespace thaw::impl
