// This uses NumPy's C API because the buffer protocol and DLPack each cost more than
// a small graph takes to run.
#include "python_stub/arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <array>

#include "api/internal/exchange.h"

namespace thaw::impl {
namespace {

struct NumpyType {
  int number;
  DType dtype;
};

// The commonest come first. NumPy has two numbers for each 64-bit integer type.
constexpr auto kNumpyTypes = std::to_array<NumpyType>({
    {NPY_FLOAT32, DType::kFloat},
    {NPY_INT32, DType::kInt32},
    {NPY_INT64, DType::kInt64},
    {NPY_FLOAT64, DType::kDouble},
    {NPY_BOOL, DType::kBool},
    {NPY_FLOAT16, DType::kHalf},
    {NPY_INT8, DType::kInt8},
    {NPY_INT16, DType::kInt16},
    {NPY_UINT8, DType::kUint8},
    {NPY_UINT16, DType::kUint16},
    {NPY_UINT32, DType::kUint32},
    {NPY_UINT64, DType::kUint64},
    {NPY_COMPLEX64, DType::kComplex64},
    {NPY_COMPLEX128, DType::kComplex128},
    {NPY_LONGLONG, DType::kInt64},
    {NPY_ULONGLONG, DType::kUint64},
});

int NumpyNumber(DType dtype) {
  for (const NumpyType& type : kNumpyTypes) {
    if (type.dtype == dtype) return type.number;
  }
  return NPY_OBJECT;
}

DType DTypeOfArray(PyArrayObject* array) {
  for (const NumpyType& type : kNumpyTypes) {
    if (type.number == PyArray_TYPE(array)) return type.dtype;
  }
  return DType::kInvalid;
}

PyArrayObject* AsArray(nb::handle object) { return reinterpret_cast<PyArrayObject*>(object.ptr()); }

Shape ShapeOfArray(PyArrayObject* array) {
  return Shape(std::span<const int64_t>(PyArray_DIMS(array), PyArray_NDIM(array)));
}

// An aligned, row-major array in this machine's byte order. NPY_NOTYPE keeps the dtype.
nb::object DenseArray(nb::handle value, int type_number, std::string_view name) {
  PyArray_Descr* type = type_number == NPY_NOTYPE ? nullptr : PyArray_DescrFromType(type_number);
  PyObject* array = PyArray_CheckFromAny(value.ptr(), type, 0, 0,
                                         NPY_ARRAY_IN_ARRAY | NPY_ARRAY_NOTSWAPPED, nullptr);
  if (array == nullptr) Check(TakePythonError(Cat("cannot feed '", name, "'")));
  return nb::steal(array);
}

Tensor StringsFromPython(nb::handle value, std::string_view name) {
  // As objects, because NumPy's own string types drop the NULs at the end of a value.
  const nb::object array = DenseArray(value, NPY_OBJECT, name);
  Tensor strings(DType::kString, ShapeOfArray(AsArray(array)));
  auto* const* items = static_cast<PyObject**>(PyArray_DATA(AsArray(array)));
  const std::string what =
      Cat("each element fed to the string tensor '", name, "' that is not bytes");
  for (std::string& element : strings.values<std::string>()) {
    PyObject* item = *items != nullptr ? *items : Py_None;
    ++items;
    if (PyBytes_Check(item)) {
      element.assign(PyBytes_AS_STRING(item), PyBytes_GET_SIZE(item));
    } else {
      element = TextOf(item, what);
    }
  }
  return strings;
}

Tensor NumbersFromPython(nb::object& value, std::string_view name) {
  if (!PyArray_Check(value.ptr()) || !PyArray_ISCARRAY_RO(AsArray(value))) {
    value = DenseArray(value, NPY_NOTYPE, name);
  }
  if (PyArray_ISOBJECT(AsArray(value))) {  // They may all be numbers.
    value = DenseArray(value.attr("tolist")(), NPY_NOTYPE, name);
  }
  PyArrayObject* array = AsArray(value);
  const DType dtype = DTypeOfArray(array);
  if (dtype == DType::kInvalid) {
    Check(InvalidArgument("cannot feed '", name, "': it takes numbers of up to 64 bits, but NumPy ",
                          "reads the value as ", MessageText(value.attr("dtype"))));
  }
  return Tensor::Borrow(dtype, ShapeOfArray(array), PyArray_DATA(array));
}

// Over `data`, or with memory of its own where that is null.
nb::object NewArray(const Tensor& like, void* data, std::string_view name) {
  PyObject* array =
      PyArray_New(&PyArray_Type, like.rank(), like.shape().begin(), NumpyNumber(like.dtype()),
                  nullptr, data, 0, data == nullptr ? 0 : NPY_ARRAY_CARRAY, nullptr);
  if (array == nullptr) Check(TakePythonError(Cat("NumPy cannot hold '", name, "', ", like)));
  return nb::steal(array);
}

nb::bytes ToBytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

nb::object StringsToPython(const Tensor& strings, std::string_view name) {
  if (strings.rank() == 0) return ToBytes(strings.scalar<std::string>());
  nb::object array = NewArray(strings, nullptr, name);
  auto** items = static_cast<PyObject**>(PyArray_DATA(AsArray(array)));
  for (const std::string& element : strings.values<std::string>()) {
    Py_XDECREF(std::exchange(*items++, ToBytes(element).release().ptr()));
  }
  return array;
}

nb::object ScalarToPython(Tensor& scalar) {
  PyArray_Descr* type = PyArray_DescrFromType(NumpyNumber(scalar.dtype()));
  PyObject* number = PyArray_Scalar(scalar.data<void>(), type, nullptr);
  Py_DECREF(type);
  if (number == nullptr) throw nb::python_error();
  return nb::steal(number);
}

}  // namespace

void ImportNumpy() {
  if (_import_array() < 0) throw nb::python_error();
}

Tensor FeedFromPython(nb::object& value, DType dtype, std::string_view name) {
  if (dtype == DType::kString) return StringsFromPython(value, name);
  Tensor numbers = NumbersFromPython(value, name);
  if (numbers.dtype() == dtype) return numbers;
  return Unwrap(ConvertFeed(std::move(numbers), dtype, name));
}

Tensor ArrayFromPython(nb::object& value, std::string_view name) {
  const nb::object array = DenseArray(value, NPY_NOTYPE, name);
  if (PyArray_ISSTRING(AsArray(array)) || PyArray_ISOBJECT(AsArray(array))) {
    return StringsFromPython(value, name);
  }
  value = array;
  return NumbersFromPython(value, name);
}

nb::object ResultToPython(Tensor result, std::string_view name) {
  result = Unwrap(ConvertResult(std::move(result), name));
  if (result.dtype() == DType::kString) return StringsToPython(result, name);
  if (result.rank() == 0) return ScalarToPython(result);
  nb::object array = NewArray(result, result.data<void>(), name);
  nb::capsule owner(new Tensor(std::move(result)),
                    [](void* tensor) noexcept { delete static_cast<Tensor*>(tensor); });
  if (PyArray_SetBaseObject(AsArray(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

}  // namespace thaw::impl
