// The errors, shapes, tensors and attributes that a custom op sees. Include thaw/custom_op.h.
#ifndef THAW_CUSTOM_OP_VALUES_H_
#define THAW_CUSTOM_OP_VALUES_H_

#include <complex>
#include <cstdint>
#include <initializer_list>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "thaw/plugin.h"

namespace thaw::plugin {

// Any other exception is reported as a fault of the plugin's.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, int code = THAW_INVALID_ARGUMENT)
      : std::runtime_error(message), code_(code) {}
  int code() const { return code_; }

 private:
  int code_;
};

// Throws an Error that prints `parts`, unless `condition` holds.
template <typename... Parts>
void Require(bool condition, const Parts&... parts) {
  if (condition) return;
  std::ostringstream message;
  ((message << parts), ...);
  throw Error(message.str());
}

inline constexpr int64_t kUnknown = -1;

// In a shape function, the rank or any size may be kUnknown.
class Shape {
 public:
  Shape() = default;  // Of a scalar.
  Shape(std::initializer_list<int64_t> sizes) : sizes_(sizes) {}
  Shape(std::vector<int64_t> sizes)  // NOLINT(google-explicit-constructor)
      : sizes_(std::move(sizes)) {}
  static Shape Unknown() { return FromC({kUnknown, nullptr}); }

  int rank() const { return has_rank_ ? static_cast<int>(sizes_.size()) : -1; }
  const std::vector<int64_t>& sizes() const { return sizes_; }
  // Negative axes count from the end. kUnknown where there is no such axis.
  int64_t operator[](int axis) const {
    if (axis < 0) axis += rank();
    return axis >= 0 && axis < rank() ? sizes_[axis] : kUnknown;
  }
  bool operator==(const Shape& other) const {
    return has_rank_ == other.has_rank_ && sizes_ == other.sizes_;
  }
  bool operator!=(const Shape& other) const { return !(*this == other); }

  static Shape FromC(const ThawShape& given) {
    Shape shape;
    shape.has_rank_ = given.rank >= 0;
    if (given.rank > 0) shape.sizes_.assign(given.sizes, given.sizes + given.rank);
    return shape;
  }
  ThawShape ToC() const { return {rank(), sizes_.data()}; }

 private:
  std::vector<int64_t> sizes_;
  bool has_rank_ = true;
};

inline std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  if (shape.rank() < 0) return stream << "<unknown>";
  stream << '[';
  for (int axis = 0; axis < shape.rank(); ++axis) {
    stream << (axis > 0 ? "," : "") << (shape[axis] < 0 ? "?" : std::to_string(shape[axis]));
  }
  return stream << ']';
}

// The bits of a number that C++17 has no type for.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

// THAW_FLOAT32 for float, and so on. Zero where no tensor has such elements.
template <typename T>
inline constexpr int kDType = 0;
// clang-format off
template <> inline constexpr int kDType<float> = THAW_FLOAT32;
template <> inline constexpr int kDType<double> = THAW_FLOAT64;
template <> inline constexpr int kDType<Float16> = THAW_FLOAT16;
template <> inline constexpr int kDType<BFloat16> = THAW_BFLOAT16;
template <> inline constexpr int kDType<int8_t> = THAW_INT8;
template <> inline constexpr int kDType<int16_t> = THAW_INT16;
template <> inline constexpr int kDType<int32_t> = THAW_INT32;
template <> inline constexpr int kDType<int64_t> = THAW_INT64;
template <> inline constexpr int kDType<uint8_t> = THAW_UINT8;
template <> inline constexpr int kDType<uint16_t> = THAW_UINT16;
template <> inline constexpr int kDType<uint32_t> = THAW_UINT32;
template <> inline constexpr int kDType<uint64_t> = THAW_UINT64;
template <> inline constexpr int kDType<std::complex<float>> = THAW_COMPLEX64;
template <> inline constexpr int kDType<std::complex<double>> = THAW_COMPLEX128;
template <> inline constexpr int kDType<bool> = THAW_BOOL;
template <> inline constexpr int kDType<ThawString> = THAW_STRING;
// clang-format on

inline std::string DTypeName(int dtype) {
  static constexpr const char* kNames[] = {
      "nothing",   "float32", "float64",    "int32",   "uint8",    "int16",   "int8",     "string",
      "complex64", "int64",   "bool",       "qint8",   "quint8",   "qint32",  "bfloat16", "qint16",
      "quint16",   "uint16",  "complex128", "float16", "resource", "variant", "uint32",   "uint64"};
  return dtype >= 0 && dtype <= THAW_UINT64 ? kNames[dtype] : "dtype " + std::to_string(dtype);
}

// A dense, row-major view that lasts until the function that got it returns.
class Tensor {
 public:
  explicit Tensor(const ThawTensor& tensor) : tensor_(tensor) {}

  int dtype() const { return tensor_.dtype; }
  Shape shape() const { return Shape::FromC(tensor_.shape); }
  int rank() const { return static_cast<int>(tensor_.shape.rank); }
  // Negative axes count from the end.
  int64_t dim(int axis) const {
    Require(axis >= -rank() && axis < rank(), "a tensor of rank ", rank(), " has no axis ", axis);
    return tensor_.shape.sizes[axis < 0 ? axis + rank() : axis];
  }
  int64_t size() const {
    int64_t count = 1;
    for (int axis = 0; axis < rank(); ++axis) count *= tensor_.shape.sizes[axis];
    return count;
  }

  // Throws unless T is the type of the elements.
  template <typename T>
  const T* data() const {
    static_assert(kDType<T> != 0, "no tensor has elements of this type");
    if (dtype() != kDType<T>) {
      throw Error("a tensor of " + DTypeName(dtype()) + " was taken for " + DTypeName(kDType<T>),
                  THAW_INTERNAL);
    }
    return static_cast<const T*>(tensor_.data);
  }
  // For code that only moves elements, or works on a quantized type.
  const void* raw_data() const { return tensor_.data; }

  // The one element, which must be on the host.
  template <typename T>
  T scalar() const {
    Require(size() == 1, "expected one element, but got the shape ", shape());
    if (tensor_.is_on_gpu != 0) {
      throw Error("a scalar is on the GPU: name its argument in OnHost", THAW_INTERNAL);
    }
    return *data<T>();
  }
  std::string_view string(int64_t index) const {
    Require(index >= 0 && index < size(), "a tensor ", shape(), " has no element ", index);
    const ThawString& element = data<ThawString>()[index];
    return {element.data, element.size};
  }

 private:
  ThawTensor tensor_;
};

namespace detail {

template <typename T>
inline constexpr bool kIsVector = false;
template <typename T>
inline constexpr bool kIsVector<std::vector<T>> = true;

template <typename T>
T AttrElement(const ThawAttr& attr, int64_t index) {
  const auto expect = [&](bool is_right_kind) {
    if (is_right_kind) return;
    throw Error(std::string("attribute '") + attr.name + "' is of another kind", THAW_INTERNAL);
  };
  if constexpr (std::is_integral_v<T>) {
    expect(attr.kind == THAW_ATTR_INT || attr.kind == THAW_ATTR_BOOL ||
           attr.kind == THAW_ATTR_TYPE);
    const int64_t value = static_cast<const int64_t*>(attr.values)[index];
    Require(
        static_cast<int64_t>(static_cast<T>(value)) == value && (value >= 0 || std::is_signed_v<T>),
        "attribute '", attr.name, "' is out of range: ", value);
    return static_cast<T>(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    expect(attr.kind == THAW_ATTR_FLOAT);
    return static_cast<const float*>(attr.values)[index];
  } else if constexpr (std::is_same_v<T, std::string>) {
    expect(attr.kind == THAW_ATTR_STRING);
    const ThawString& text = static_cast<const ThawString*>(attr.values)[index];
    return {text.data, text.size};
  } else if constexpr (std::is_same_v<T, Shape>) {
    expect(attr.kind == THAW_ATTR_SHAPE);
    return Shape::FromC(static_cast<const ThawShape*>(attr.values)[index]);
  } else {
    static_assert(std::is_same_v<T, Tensor>, "no attribute has values of this type");
    expect(attr.kind == THAW_ATTR_TENSOR);
    return Tensor(static_cast<const ThawTensor*>(attr.values)[index]);
  }
}

template <typename T>
T AttrValue(const ThawAttr& attr) {
  if (kIsVector<T> != (attr.is_list != 0)) {
    throw Error(
        std::string("attribute '") + attr.name + (kIsVector<T> ? "' is no" : "' is a") + " list",
        THAW_INTERNAL);
  }
  if constexpr (kIsVector<T>) {
    T values;
    for (int64_t i = 0; i < attr.count; ++i) {
      values.push_back(AttrElement<typename T::value_type>(attr, i));
    }
    return values;
  } else {
    return AttrElement<T>(attr, 0);
  }
}

}  // namespace detail
}  // namespace thaw::plugin

#endif  // THAW_CUSTOM_OP_VALUES_H_
