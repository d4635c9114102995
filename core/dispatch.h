// From a dtype at run time to a C++ type at compile time.
#ifndef THAW_CORE_DISPATCH_H_
#define THAW_CORE_DISPATCH_H_

#include <type_traits>

#include "core/dtype.h"
#include "core/status.h"

namespace thaw::impl {
namespace dispatch_detail {

template <DTypeSet kSet, typename Body, typename T, typename... Rest>
Status TryTypes(DType dtype, Body& body) {
  if constexpr (kSet.contains(kDTypeOf<T>)) {
    if (dtype == kDTypeOf<T>) {
      if constexpr (std::is_void_v<decltype(body.template operator()<T>())>) {
        body.template operator()<T>();
        return OkStatus();
      } else {
        return body.template operator()<T>();
      }
    }
  }
  if constexpr (sizeof...(Rest) > 0) {
    return TryTypes<kSet, Body, Rest...>(dtype, body);
  } else {
    return Unimplemented("this kernel cannot compute in ", dtype);
  }
}

}  // namespace dispatch_detail

// Calls `body<T>()`, which returns void or a Status, for the C++ type of `dtype`:
//
//   return Dispatch<kWideFloats>(x.dtype(), [&]<typename T>() { Scale(x.data<T>(), n); });
//
// The body is compiled once for each member of `kSet`, so keep the set small and
// let OpBuilder::ComputeAs cover the rest. Quantized types count as their storage.
template <DTypeSet kSet, typename Body>
Status Dispatch(DType dtype, Body&& body) {
  if (kQuantized.contains(dtype)) dtype = StorageType(dtype);
  return dispatch_detail::TryTypes<kSet, Body, float, int32_t, int64_t, double, bool, Half,
                                   BFloat16, int8_t, int16_t, uint8_t, uint16_t, uint32_t, uint64_t,
                                   Complex64, Complex128, std::string>(dtype, body);
}

template <typename T>
inline constexpr bool kIsComplex = kComplexes.contains(kDTypeOf<T>);

}  // namespace thaw::impl

#endif  // THAW_CORE_DISPATCH_H_
