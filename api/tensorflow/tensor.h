// TF_Tensor, and the ways between it and Tensor. Numbers are shared; strings are copied.
#ifndef THAW_API_TENSORFLOW_TENSOR_H_
#define THAW_API_TENSORFLOW_TENSOR_H_

#include <memory>

#include "api/tensorflow/boundary.h"
#include "core/tensor.h"

// Copies share their memory.
struct TF_Tensor {
  TF_DataType dtype;
  thaw::impl::Shape shape;
  void* data = nullptr;  // Null for handles, which C cannot look into.
  size_t bytes = 0;
  // One of these keeps the elements alive.
  thaw::impl::Tensor native;
  std::shared_ptr<void> owner;
};

namespace thaw::impl::tf {

// UNIMPLEMENTED for a dtype that thaw lacks.
DType ToDType(TF_DataType dtype);
inline TF_DataType ToC(DType dtype) { return static_cast<TF_DataType>(dtype); }

Shape ToShape(const int64_t* dims, int rank);
// A negative rank is unknown, and so is a size of -1.
PartialShape ToPartialShape(const int64_t* dims, int rank);

TF_Tensor Wrap(Tensor tensor);
inline TF_Tensor* NewTensor(Tensor tensor) { return new TF_Tensor(Wrap(std::move(tensor))); }

enum class Hold {
  kForOneRun,  // Whatever keeps the value after that takes a copy.
  kShared,
  kCopy,
};
Tensor Unwrap(const TF_Tensor* tensor, Hold hold);

}  // namespace thaw::impl::tf

#endif  // THAW_API_TENSORFLOW_TENSOR_H_
