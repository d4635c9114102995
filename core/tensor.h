// A dense, row-major array. Copies share their memory.
#ifndef THAW_CORE_TENSOR_H_
#define THAW_CORE_TENSOR_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <typeinfo>
#include <utility>
#include <vector>

#include "core/allocator.h"
#include "core/dtype.h"
#include "core/shape.h"

namespace thaw::impl {

// What a resource, variant or reference element points to: a variable, a table, a list.
class Object {
 public:
  virtual ~Object() = default;
  // For messages, with its article: "a lookup table".
  virtual std::string Describe() const = 0;
};
using ObjectPtr = std::shared_ptr<Object>;

// Elements are std::string for kString, ObjectPtr for kHandles, and plain numbers otherwise.
// Only plain numbers can be in the memory of a device, where the host must not touch them.
class Tensor {
 public:
  Tensor() = default;  // Holds no value; see has_value().
  // Numbers are left uninitialised. Throws StatusError for a negative size or too many bytes.
  Tensor(DType dtype, Shape shape, Allocator& allocator = HostAllocator());

  static Tensor Zeros(DType dtype, Shape shape, Allocator& allocator = HostAllocator());
  template <typename T>
  static Tensor Scalar(T value) {
    Tensor tensor(kDTypeOf<T>, {});
    *tensor.data<T>() = std::move(value);
    return tensor;
  }
  template <typename T>
  static Tensor Vector(const std::vector<T>& values) {
    Tensor tensor(kDTypeOf<T>, {static_cast<int64_t>(values.size())});
    std::copy(values.begin(), values.end(), tensor.data<T>());
    return tensor;
  }
  // A scalar of one of kHandles.
  static Tensor Handle(DType dtype, ObjectPtr object);
  // Views plain elements that others own, and that thaw never writes. `owner`, where
  // there is one, lives as long as the view. `data` must be aligned for one element.
  static Tensor Borrow(DType dtype, Shape shape, const void* data,
                       std::shared_ptr<const void> owner = nullptr);

  Tensor(const Tensor& other);
  Tensor& operator=(const Tensor& other) { return *this = Tensor(other); }
  Tensor(Tensor&& other) noexcept;
  Tensor& operator=(Tensor&& other) noexcept;
  ~Tensor() {
    if (buffer_ != nullptr) Unref();
  }

  bool has_value() const { return dtype_ != DType::kInvalid; }
  void Reset();

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return shape_.rank(); }
  int64_t dim(int axis) const { return shape_[axis]; }
  int64_t size() const { return size_; }  // In elements.
  size_t bytes() const { return size_ * SizeOf(dtype_); }

  // Whose memory holds the elements. Null for the host's.
  Device* device() const {
    return buffer_ != nullptr && buffer_->allocator != nullptr ? buffer_->allocator->device()
                                                               : nullptr;
  }

  // Unchecked. Only the bytes of the elements may be read: nothing follows them.
  template <typename T>
  const T* data() const {
    return static_cast<const T*>(data_);
  }
  template <typename T>
  T* data() {
    return static_cast<T*>(data_);
  }
  template <typename T>
  std::span<const T> values() const {
    return {data<T>(), static_cast<size_t>(size_)};
  }
  template <typename T>
  std::span<T> values() {
    return {data<T>(), static_cast<size_t>(size_)};
  }
  // The first element. Throws StatusError where there is none.
  template <typename T>
  const T& scalar() const {
    if (size_ == 0) [[unlikely]]
      ThrowEmpty();
    return *data<T>();
  }

  // Views of the same memory. Each throws StatusError where it would not fit.
  Tensor Reshaped(Shape shape) const&;
  Tensor Reshaped(Shape shape) &&;
  Tensor Reinterpreted(DType dtype, Shape shape) const;  // Plain types only.
  Tensor View(int64_t first_element, Shape shape) const;
  Tensor Row(int64_t index) const;  // Without the first axis.

  Tensor Clone() const;  // On the same device.
  // This tensor where it is in the memory of `device` already or cannot be, and otherwise a copy.
  Tensor On(Device* device) const;
  Tensor OnHost() const { return On(nullptr); }
  // True where nothing else can see this memory, so that it may be overwritten.
  bool is_exclusive() const {
    return buffer_ != nullptr && buffer_->allocator != nullptr &&
           buffer_->references.load(std::memory_order_acquire) == 1;
  }
  // True for a view of memory that may be gone, or changed, once the current run is over.
  bool is_transient() const { return buffer_ == nullptr && size_ > 0; }
  // This tensor, or a copy where it is transient. State that outlives a run must hold only these.
  Tensor Retained() const { return is_transient() ? Clone() : *this; }

 private:
  struct Buffer {
    std::atomic<int64_t> references = 1;
    Allocator* allocator = nullptr;  // Null for borrowed memory.
    void* memory = nullptr;
    int64_t size = 0;
    DType dtype = DType::kInvalid;
    std::shared_ptr<const void> owner;
  };

  void Unref();
  [[noreturn]] void ThrowEmpty() const;

  Shape shape_;
  Buffer* buffer_ = nullptr;
  void* data_ = nullptr;
  int64_t size_ = 0;
  DType dtype_ = DType::kInvalid;
};

std::string ToString(const Tensor& tensor);  // "float32[2,3]"

// Moves data for any dtype and between any devices, so that ops that only rearrange need no
// templates. Offsets and counts are in elements; the ranges must exist and not overlap.
void CopyElements(const Tensor& from, int64_t from_offset, Tensor& to, int64_t to_offset,
                  int64_t count);
// Zero, false, the empty string or the null handle.
void ZeroElements(Tensor& tensor, int64_t offset, int64_t count);

// The object of type T that the first element of a handle tensor points to, or null.
template <typename T>
T* ObjectOf(const Tensor& handle) {
  if (!kHandles.contains(handle.dtype()) || handle.size() == 0) return nullptr;
  Object* object = handle.data<ObjectPtr>()->get();
  if (object != nullptr && &typeid(*object) == &typeid(T)) return static_cast<T*>(object);  // Fast.
  return dynamic_cast<T*>(object);
}

}  // namespace thaw::impl

#endif  // THAW_CORE_TENSOR_H_
