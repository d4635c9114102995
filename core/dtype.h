// Element types, and named sets of them.
#ifndef THAW_CORE_DTYPE_H_
#define THAW_CORE_DTYPE_H_

#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/float16.h"

namespace thaw::impl {

// The numbers are those of TensorFlow's files.
enum class DType : uint8_t {
  kInvalid = 0,
  kFloat = 1,
  kDouble = 2,
  kInt32 = 3,
  kUint8 = 4,
  kInt16 = 5,
  kInt8 = 6,
  kString = 7,
  kComplex64 = 8,
  kInt64 = 9,
  kBool = 10,
  kQint8 = 11,
  kQuint8 = 12,
  kQint32 = 13,
  kBfloat16 = 14,
  kQint16 = 15,
  kQuint16 = 16,
  kUint16 = 17,
  kComplex128 = 18,
  kHalf = 19,
  kResource = 20,
  kVariant = 21,
  kUint32 = 22,
  kUint64 = 23,
  // What a reference edge carries at run time: a handle to a Variable. No file holds this type.
  kRef = 24,
};

using Complex64 = std::complex<float>;
using Complex128 = std::complex<double>;

// Also reads the numbers of reference types. kInvalid where thaw has no such type.
DType DTypeFromNumber(int number);

std::string_view ToString(DType dtype);                  // "float32"
std::string EnumName(DType dtype);                       // "DT_FLOAT"
std::optional<DType> ParseDType(std::string_view name);  // Either spelling, or "float".

size_t SizeOf(DType dtype);

// A set of dtypes that can be a template argument: `kFloats | DType::kInt32`.
struct DTypeSet {
  constexpr DTypeSet() = default;
  constexpr DTypeSet(DType dtype)  // NOLINT(google-explicit-constructor)
      : mask(uint32_t{1} << static_cast<int>(dtype)) {}

  constexpr bool contains(DType dtype) const { return (mask & DTypeSet(dtype).mask) != 0; }
  constexpr bool empty() const { return mask == 0; }
  constexpr bool operator==(const DTypeSet&) const = default;
  std::vector<DType> members() const;

  uint32_t mask = 0;
};

constexpr DTypeSet operator|(DTypeSet a, DTypeSet b) {
  a.mask |= b.mask;
  return a;
}
constexpr DTypeSet operator|(DType a, DType b) { return DTypeSet(a) | DTypeSet(b); }
constexpr DTypeSet operator&(DTypeSet a, DTypeSet b) {
  a.mask &= b.mask;
  return a;
}
constexpr DTypeSet operator-(DTypeSet a, DTypeSet b) {
  a.mask &= ~b.mask;
  return a;
}

std::string ToString(DTypeSet set);  // "{float32, int32}"

// An op's signature names these sets without the "k": "T: {floats, int32}".
inline constexpr DTypeSet kHalves = DType::kHalf | DType::kBfloat16;
inline constexpr DTypeSet kWideFloats = DType::kFloat | DType::kDouble;
inline constexpr DTypeSet kFloats = kHalves | kWideFloats;
inline constexpr DTypeSet kComplexes = DType::kComplex64 | DType::kComplex128;
inline constexpr DTypeSet kIndices = DType::kInt32 | DType::kInt64;
inline constexpr DTypeSet kSigned = kIndices | DType::kInt8 | DType::kInt16;
inline constexpr DTypeSet kUnsigned =
    DType::kUint8 | DType::kUint16 | DType::kUint32 | DType::kUint64;
inline constexpr DTypeSet kIntegers = kSigned | kUnsigned;
inline constexpr DTypeSet kReals = kFloats | kIntegers;
inline constexpr DTypeSet kNumbers = kReals | kComplexes;
inline constexpr DTypeSet kQuantized =
    DType::kQint8 | DType::kQuint8 | DType::kQint16 | DType::kQuint16 | DType::kQint32;
// Elements that memcpy can move.
inline constexpr DTypeSet kPlain = kNumbers | kQuantized | DType::kBool;
// Elements that are an ObjectPtr.
inline constexpr DTypeSet kHandles = DType::kResource | DType::kVariant | DType::kRef;
inline constexpr DTypeSet kAnyType = kPlain | DType::kString | DType::kResource | DType::kVariant;

// The integer type that stores a quantized one; any other type is its own.
DType StorageType(DType dtype);

// The dtype of a C++ element type.
template <typename T>
inline constexpr DType kDTypeOf = DType::kInvalid;
// clang-format off
template <> inline constexpr DType kDTypeOf<float> = DType::kFloat;
template <> inline constexpr DType kDTypeOf<double> = DType::kDouble;
template <> inline constexpr DType kDTypeOf<Half> = DType::kHalf;
template <> inline constexpr DType kDTypeOf<BFloat16> = DType::kBfloat16;
template <> inline constexpr DType kDTypeOf<int8_t> = DType::kInt8;
template <> inline constexpr DType kDTypeOf<int16_t> = DType::kInt16;
template <> inline constexpr DType kDTypeOf<int32_t> = DType::kInt32;
template <> inline constexpr DType kDTypeOf<int64_t> = DType::kInt64;
template <> inline constexpr DType kDTypeOf<uint8_t> = DType::kUint8;
template <> inline constexpr DType kDTypeOf<uint16_t> = DType::kUint16;
template <> inline constexpr DType kDTypeOf<uint32_t> = DType::kUint32;
template <> inline constexpr DType kDTypeOf<uint64_t> = DType::kUint64;
template <> inline constexpr DType kDTypeOf<Complex64> = DType::kComplex64;
template <> inline constexpr DType kDTypeOf<Complex128> = DType::kComplex128;
template <> inline constexpr DType kDTypeOf<bool> = DType::kBool;
template <> inline constexpr DType kDTypeOf<std::string> = DType::kString;
// clang-format on

}  // namespace thaw::impl

#endif  // THAW_CORE_DTYPE_H_
