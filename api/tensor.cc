#include <algorithm>

#include "api/access.h"

namespace thaw {
namespace {

using impl::ApiAccess;

impl::StatusOr<impl::Tensor> BorrowElements(DType public_type, const impl::Shape& shape,
                                            const void* elements, size_t count) {
  const impl::DType dtype = impl::DTypeFromNumber(static_cast<int>(public_type));
  THAW_REQUIRE(public_type != DType::kOther && impl::PublicType(dtype) == public_type,
               "no tensor can be made of dtype number ", static_cast<int>(public_type));
  THAW_REQUIRE(std::all_of(shape.begin(), shape.end(), [](int64_t size) { return size >= 0; }),
               "shape ", shape, " has a negative size");
  THAW_REQUIRE(count == shape.num_elements(), "shape ", shape, " needs ",
               impl::Count(shape.num_elements(), "element"), ", not ", count);
  THAW_REQUIRE(elements != nullptr || count == 0, "the elements are a null pointer");
  if (dtype != impl::DType::kString) {
    const size_t alignment = impl::SizeOf(dtype) / (impl::kComplexes.contains(dtype) ? 2 : 1);
    THAW_REQUIRE(reinterpret_cast<uintptr_t>(elements) % alignment == 0,
                 "the elements are not aligned for ", dtype);
    return impl::Tensor::Borrow(dtype, shape, elements);
  }
  impl::Tensor strings(dtype, shape);
  std::copy_n(static_cast<const std::string*>(elements), count, strings.data<std::string>());
  return strings;
}

}  // namespace

Tensor Tensor::Borrow(DType dtype, const Shape& shape, const void* elements, size_t count,
                      std::shared_ptr<const void> owner) {
  impl::Tensor tensor = impl::ValueOrThrow(
      impl::Catching([&] { return BorrowElements(dtype, impl::Shape(shape), elements, count); }));
  return ApiAccess::Wrap(std::move(tensor), dtype == DType::kString ? nullptr : std::move(owner));
}

DType Tensor::dtype() const { return impl::PublicType(impl_->tensor.dtype()); }

Shape Tensor::shape() const { return {impl_->tensor.shape().begin(), impl_->tensor.shape().end()}; }

size_t Tensor::size() const { return impl_->tensor.size(); }

const void* Tensor::data(DType expected) const {
  if (expected != dtype()) {
    impl::ThrowIfError(impl::InvalidArgument("cannot read ", impl_->tensor, " as ",
                                             impl::DTypeFromNumber(static_cast<int>(expected))));
  }
  return impl_->tensor.data<void>();
}

}  // namespace thaw
