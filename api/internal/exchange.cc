#include "api/internal/exchange.h"

#include <cmath>
#include <utility>

#include "core/convert.h"

namespace thaw::impl {
namespace {

// T is a 64-bit type that holds every element of `value` exactly.
template <typename T>
Status CheckWholeAndInRange(const Tensor& value, DType dtype) {
  const bool is_signed = kSigned.contains(dtype);
  const int bits = dtype == DType::kBool ? 1 : 8 * SizeOf(dtype) - (is_signed ? 1 : 0);
  // A long double holds any int64 or uint64, which a double does not.
  const long double end = std::ldexp(1.0L, bits);
  const long double lowest = is_signed ? -end : 0;
  const Tensor wide = Convert(value, kDTypeOf<T>);
  for (T element : wide.values<T>()) {
    if constexpr (std::floating_point<T>) {
      THAW_REQUIRE(std::trunc(element) == element, element, " is not a whole number");
    }
    THAW_REQUIRE(element >= lowest && element < end, element, " does not fit");
  }
  return OkStatus();
}

Status CheckNothingIsLost(const Tensor& value, DType dtype) {
  THAW_REQUIRE(!kHandles.contains(dtype), "only the graph can make a handle");
  THAW_REQUIRE(dtype != DType::kString, "it takes strings");
  THAW_REQUIRE(kPlain.contains(value.dtype()), "it takes numbers");
  if (kComplexes.contains(value.dtype()) && !kComplexes.contains(dtype)) {
    const Tensor wide = Convert(value, DType::kComplex128);
    for (Complex128 element : wide.values<Complex128>()) {
      THAW_REQUIRE(element.imag() == 0, "an imaginary part would be lost");
    }
  }
  if ((kFloats | kComplexes).contains(dtype)) return OkStatus();
  if (value.dtype() == DType::kUint64) return CheckWholeAndInRange<uint64_t>(value, dtype);
  if (kIntegers.contains(value.dtype())) return CheckWholeAndInRange<int64_t>(value, dtype);
  return CheckWholeAndInRange<double>(value, dtype);
}

}  // namespace

DType ExchangeType(DType dtype) {
  return dtype == DType::kBfloat16 ? DType::kFloat : StorageType(dtype);
}

StatusOr<Tensor> ConvertFeed(Tensor value, DType dtype, std::string_view name) {
  if (value.dtype() == dtype) return value;
  return Catching([&]() -> StatusOr<Tensor> {
    // An empty list has no dtype of its own.
    if (value.size() == 0 && !kHandles.contains(dtype)) return Tensor(dtype, value.shape());
    if (const Status loss = CheckNothingIsLost(value, StorageType(dtype)); !loss.ok()) {
      return WithContext(loss, Cat("cannot feed ", value, " to '", name, "', which is ", dtype));
    }
    return Convert(value, dtype);
  });
}

StatusOr<Tensor> ConvertResult(Tensor value, std::string_view name) {
  THAW_REQUIRE(!kHandles.contains(value.dtype()), "cannot fetch '", name, "': it is a ",
               value.dtype(), " handle. Fetch a tensor that is read from it.");
  const DType dtype = ExchangeType(value.dtype());
  if (dtype == value.dtype()) return value;
  return Catching([&]() -> StatusOr<Tensor> { return Convert(value, dtype); });
}

}  // namespace thaw::impl
