#include "core/convert.h"

#include <type_traits>

#include "core/dispatch.h"
#include "core/truncate.h"

namespace thaw::impl {
namespace {

template <typename To, typename From>
To ConvertOne(From value) {
  if constexpr (kHalves.contains(kDTypeOf<From>)) {
    return ConvertOne<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != From{};
  } else if constexpr (kIsComplex<From> && kIsComplex<To>) {
    return To(value);
  } else if constexpr (kIsComplex<From>) {
    return ConvertOne<To>(value.real());
  } else if constexpr (kIsComplex<To>) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (kHalves.contains(kDTypeOf<To>)) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    return TruncateToInteger<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <typename From, typename To>
void ConvertRun(const void* from, void* to, int64_t count) {
  const auto* __restrict source = static_cast<const From*>(from);
  auto* __restrict target = static_cast<To*>(to);
  for (int64_t i = 0; i < count; ++i) target[i] = ConvertOne<To>(source[i]);
}

using Converter = void (*)(const void*, void*, int64_t);

template <typename From>
Converter FindConverter(DType to_type) {
  Converter found = nullptr;
  Dispatch<kPlain>(to_type, [&]<typename To>() { found = &ConvertRun<From, To>; }).IgnoreError();
  return found;
}

template <typename T>
T ElementAs(const Tensor& tensor, int64_t index) {
  if (index < 0 || index >= tensor.size()) {
    throw StatusError(InvalidArgument(tensor, " has no element ", index));
  }
  if (tensor.dtype() == DType::kInt32) return static_cast<T>(tensor.data<int32_t>()[index]);
  if (tensor.dtype() == kDTypeOf<T>) return tensor.data<T>()[index];
  T value{};
  ConvertElements(tensor.dtype(), tensor.data<char>() + index * SizeOf(tensor.dtype()), kDTypeOf<T>,
                  &value, 1);
  return value;
}

}  // namespace

void ConvertElements(DType from_type, const void* from, DType to_type, void* to, int64_t count) {
  Converter convert = nullptr;
  Dispatch<kPlain>(from_type, [&]<typename From>() {
    convert = FindConverter<From>(to_type);
  }).IgnoreError();
  if (convert == nullptr) {
    throw StatusError(Unimplemented("cannot convert ", from_type, " to ", to_type));
  }
  convert(from, to, count);
}

Tensor Convert(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  Tensor result(dtype, tensor.shape());
  ConvertElements(tensor.dtype(), tensor.data<void>(), dtype, result.data<void>(), tensor.size());
  return result;
}

int64_t IntAt(const Tensor& tensor, int64_t index) { return ElementAs<int64_t>(tensor, index); }

double RealAt(const Tensor& tensor, int64_t index) { return ElementAs<double>(tensor, index); }

Shape ToDims(const Tensor& tensor) {
  constexpr int64_t kMostDims = 1 << 20;
  if (tensor.size() > kMostDims) {
    throw StatusError(InvalidArgument(tensor, " is too long for a list of sizes"));
  }
  Shape dims = Shape::Filled(static_cast<int>(tensor.size()), 0);
  for (int i = 0; i < dims.rank(); ++i) dims[i] = IntAt(tensor, i);
  return dims;
}

Tensor FromDims(const Shape& dims, DType dtype) {
  Tensor tensor(dtype, {dims.rank()});
  ConvertElements(DType::kInt64, dims.begin(), dtype, tensor.data<void>(), dims.rank());
  return tensor;
}

StatusOr<int64_t> IntScalar(const Tensor& tensor, std::string_view what) {
  THAW_REQUIRE(tensor.rank() == 0, what, " must be a scalar, but has shape ", tensor.shape());
  return IntAt(tensor);
}

StatusOr<Shape> ShapeFromTensor(const Tensor& tensor, std::string_view what) {
  THAW_REQUIRE(tensor.rank() == 1, what, " must be a vector, but has shape ", tensor.shape());
  Shape shape = ToDims(tensor);
  for (int64_t size : shape) THAW_REQUIRE(size >= 0, what, " ", shape, " has a negative size");
  return shape;
}

}  // namespace thaw::impl
