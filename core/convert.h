// Converting tensors between dtypes, and reading the small ones that steer an op.
#ifndef THAW_CORE_CONVERT_H_
#define THAW_CORE_CONVERT_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "core/tensor.h"

namespace thaw::impl {

// Converts elements between any two of kPlain, as the Cast op does: integers wrap,
// complex numbers lose their imaginary part, and anything but zero is true.
// Throws StatusError for other types.
void ConvertElements(DType from_type, const void* from, DType to_type, void* to, int64_t count);

// `tensor` itself where it has that dtype already.
Tensor Convert(const Tensor& tensor, DType dtype);

// One element of a real or bool tensor. Throws StatusError where it does not exist.
int64_t IntAt(const Tensor& tensor, int64_t index = 0);
double RealAt(const Tensor& tensor, int64_t index = 0);

// All the elements of a short integer tensor, such as a list of sizes or axes.
Shape ToDims(const Tensor& tensor);
// The reverse: a vector of an integer dtype.
Tensor FromDims(const Shape& dims, DType dtype);

// The value of a rank-0 integer tensor; `what` names it in the error.
StatusOr<int64_t> IntScalar(const Tensor& tensor, std::string_view what);
// The shape that a vector of sizes, none negative, spells.
StatusOr<Shape> ShapeFromTensor(const Tensor& tensor, std::string_view what);

// Indices of any integer type, read as int64, so that a kernel is compiled once for all of them.
class Indices {
 public:
  explicit Indices(const Tensor& tensor) : wide_(Convert(tensor, DType::kInt64)) {}

  int64_t size() const { return wide_.size(); }
  int64_t operator[](int64_t position) const { return begin()[position]; }
  const int64_t* begin() const { return wide_.data<int64_t>(); }
  const int64_t* end() const { return begin() + size(); }

 private:
  Tensor wide_;
};

}  // namespace thaw::impl

#endif  // THAW_CORE_CONVERT_H_
