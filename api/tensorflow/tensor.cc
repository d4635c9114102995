#include "api/tensorflow/tensor.h"

#include <cstring>

#include "api/tensorflow/entry_points.h"
#include "api/tensorflow/messages.h"

namespace thaw::impl::tf {
namespace {

// Of a shape that the caller may have made up.
bool FitsIn(size_t bytes, TF_DataType dtype, const Shape& shape) {
  const size_t each = dtype == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(dtype);
  return each == 0 || static_cast<size_t>(shape.num_elements()) <= bytes / each;
}

bool IsAligned(const void* data) { return reinterpret_cast<uintptr_t>(data) % kAlignment == 0; }

// The strings of such a tensor are its caller's to free, as in TensorFlow.
TF_Tensor* NewBytes(TF_DataType dtype, Shape shape, size_t bytes) {
  Require(FitsIn(bytes, dtype, shape), "too few bytes");
  auto memory = std::make_shared<Tensor>(DType::kUint8, Shape{static_cast<int64_t>(bytes)});
  if (dtype == TF_STRING) ZeroElements(*memory, 0, memory->size());
  return new TF_Tensor{dtype, std::move(shape), memory->data<void>(), bytes, {}, memory};
}

TF_Tensor WrapStrings(const Tensor& tensor) {
  const int64_t count = tensor.size();
  auto* strings = static_cast<TF_TString*>(
      ::operator new (count * sizeof(TF_TString), std::align_val_t{kAlignment}));
  std::for_each(strings, strings + count, [](TF_TString& text) { TF_TString_Init(&text); });
  const std::shared_ptr<TF_TString> owner(strings, [count](TF_TString* first) {
    std::for_each(first, first + count, [](TF_TString& text) { TF_TString_Dealloc(&text); });
    ::operator delete (first, std::align_val_t{kAlignment});
  });
  for (int64_t i = 0; i < count; ++i) {
    const std::string& text = tensor.data<std::string>()[i];
    TF_TString_Copy(&strings[i], text.data(), text.size());
    if (TF_TString_GetSize(&strings[i]) != text.size()) throw std::bad_alloc();
  }
  return {TF_STRING, tensor.shape(), strings, count * sizeof(TF_TString), {}, owner};
}

}  // namespace

DType ToDType(TF_DataType dtype) {
  const DType known = DTypeFromNumber(dtype);
  if (known != DType::kInvalid) return known;
  const int number = dtype;
  Require(number > 0 && number <= TF_UINT4, number, " is not a TF_DataType");
  Throw(Unimplemented("thaw lacks the 8-bit floats and 4-bit integers, such as dtype ", number));
}

Shape ToShape(const int64_t* dims, int rank) {
  Shape shape(Items(dims, rank, "dimensions"));
  for (const int64_t size : shape) Require(size >= 0, "a tensor cannot have the size ", size);
  return shape;
}

PartialShape ToPartialShape(const int64_t* dims, int rank) {
  if (rank < 0) return {};
  Shape shape(Items(dims, rank, "dimensions"));
  for (const int64_t size : shape)
    Require(size >= kUnknown, "a size must be at least -1, not ", size);
  return shape;
}

TF_Tensor Wrap(Tensor tensor) {
  if (tensor.dtype() == DType::kString) return WrapStrings(tensor);
  tensor = tensor.OnHost().Retained();
  const bool is_plain = kPlain.contains(tensor.dtype());
  Require(tensor.dtype() != DType::kRef, "a reference to a variable is not a tensor");
  return {ToC(tensor.dtype()), tensor.shape(), is_plain ? tensor.data<void>() : nullptr,
          is_plain ? tensor.bytes() : 0, tensor};
}

Tensor Unwrap(const TF_Tensor* tensor, Hold hold) {
  const DType dtype = ToDType(Deref(tensor, "the tensor").dtype);
  if (kHandles.contains(dtype)) {
    Require(tensor->native.dtype() == dtype, "only an op can make a ", dtype, " tensor");
    return tensor->native.Reshaped(tensor->shape);
  }
  Require(FitsIn(tensor->bytes, tensor->dtype, tensor->shape), Count(tensor->bytes, "byte"),
          " cannot hold ", dtype, tensor->shape);
  if (dtype == DType::kString) {
    Tensor strings(dtype, tensor->shape);
    const auto* next = static_cast<const TF_TString*>(tensor->data);
    for (std::string& text : strings.values<std::string>()) {
      text = Bytes(TF_TString_GetDataPointer(next), TF_TString_GetSize(next));
      ++next;
    }
    return strings;
  }
  if (hold != Hold::kShared) {
    const Tensor view = Tensor::Borrow(dtype, tensor->shape, tensor->data);
    return hold == Hold::kCopy ? view.Clone() : view;
  }
  if (tensor->native.dtype() == dtype && tensor->native.shape() == tensor->shape)
    return tensor->native;
  return Tensor::Borrow(dtype, tensor->shape, tensor->data, std::make_shared<TF_Tensor>(*tensor));
}

}  // namespace thaw::impl::tf

size_t TF_DataTypeSize(TF_DataType dtype) {
  if (dtype >= TF_FLOAT8_E5M2 && dtype <= TF_UINT4) return 1;
  const DType known = DTypeFromNumber(dtype);
  return kPlain.contains(known) && ToC(known) == dtype ? SizeOf(known) : 0;
}

TF_Tensor* TF_NewTensor(TF_DataType dtype, const int64_t* dims, int num_dims, void* data,
                        size_t length, void (*deallocator)(void* data, size_t length, void* arg),
                        void* deallocator_arg) {
  return Checked(nullptr, [&] {
    const std::shared_ptr<void> owner(data, [=](void*) {
      if (deallocator != nullptr) deallocator(data, length, deallocator_arg);
    });
    const std::string_view bytes = Bytes(data, length);
    Shape shape = ToShape(dims, num_dims);
    if (TF_DataTypeSize(dtype) == 0 || IsAligned(data)) {
      Require(FitsIn(length, dtype, shape), "too few bytes");
      return new TF_Tensor{dtype, std::move(shape), data, length, {}, owner};
    }
    // Kernels would not mind, but programs have come to rely on TensorFlow's copy.
    TF_Tensor* copy = NewBytes(dtype, std::move(shape), length);
    bytes.copy(static_cast<char*>(copy->data), length);
    return copy;
  });
}

TF_Tensor* TF_AllocateTensor(TF_DataType dtype, const int64_t* dims, int num_dims, size_t length) {
  return Checked(nullptr, [&] { return NewBytes(dtype, ToShape(dims, num_dims), length); });
}

void TF_DeleteTensor(TF_Tensor* tensor) { delete tensor; }
TF_DataType TF_TensorType(const TF_Tensor* tensor) {
  return tensor ? tensor->dtype : TF_DataType{};
}
int TF_NumDims(const TF_Tensor* tensor) { return tensor ? tensor->shape.rank() : -1; }
size_t TF_TensorByteSize(const TF_Tensor* tensor) { return tensor ? tensor->bytes : 0; }
void* TF_TensorData(const TF_Tensor* tensor) { return tensor ? tensor->data : nullptr; }
int64_t TF_TensorElementCount(const TF_Tensor* tensor) {
  return tensor ? tensor->shape.num_elements() : 0;
}
size_t TF_TensorDefaultAlignment(void) { return kAlignment; }
bool TF_TensorIsAligned(const TF_Tensor* tensor) { return IsAligned(TF_TensorData(tensor)); }

int64_t TF_Dim(const TF_Tensor* tensor, int axis) {
  return axis >= 0 && axis < TF_NumDims(tensor) ? tensor->shape[axis] : -1;
}

TF_Tensor* TF_TensorMaybeMove(TF_Tensor* tensor) {
  return tensor != nullptr && tensor->native.is_exclusive() ? tensor : nullptr;
}

void TF_SetShape(TF_Tensor* tensor, const int64_t* dims, int num_dims) {
  Report(nullptr, [&] { Deref(tensor, "the tensor").shape = ToShape(dims, num_dims); });
}

void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType dtype, TF_Tensor* to,
                          const int64_t* dims, int num_dims, TF_Status* status) {
  Report(status, [&] {
    TF_Tensor view = Deref(from, "the tensor");
    view.dtype = dtype;
    view.shape = ToShape(dims, num_dims);
    const size_t old_size = TF_DataTypeSize(from->dtype);
    const size_t new_size = TF_DataTypeSize(dtype);
    Require(old_size > 0 && new_size > 0, "only tensors of numbers can be bitcast");
    const size_t bytes = from->shape.num_elements() * old_size;
    Require(bytes % new_size == 0 && bytes / new_size == view.shape.num_elements(), "cannot view ",
            Count(bytes, "byte"), " as ", ToDType(dtype), view.shape);
    Deref(to, "the target") = std::move(view);
  });
}

void TF_TensorFromProto(const TF_Buffer* tensor_proto, TF_Tensor* to, TF_Status* status) {
  Report(status, [&] { Deref(to, "the target") = Wrap(DecodeTensor(Bytes(tensor_proto))); });
}

void TF_StringInit(TF_TString* text) { TF_TString_Init(text); }
void TF_StringCopy(TF_TString* text, const char* data, size_t size) {
  TF_TString_Copy(text, data, size);
}
void TF_StringAssignView(TF_TString* text, const char* data, size_t size) {
  TF_TString_AssignView(text, data, size);
}
const char* TF_StringGetDataPointer(const TF_TString* text) {
  return TF_TString_GetDataPointer(text);
}
TF_TString_Type TF_StringGetType(const TF_TString* text) { return TF_TString_GetType(text); }
size_t TF_StringGetSize(const TF_TString* text) { return TF_TString_GetSize(text); }
size_t TF_StringGetCapacity(const TF_TString* text) { return TF_TString_GetCapacity(text); }
void TF_StringDealloc(TF_TString* text) { TF_TString_Dealloc(text); }
