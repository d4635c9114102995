#include "core/tensor.h"

#include <cstring>
#include <new>

#include "core/bytes.h"
#include "core/device.h"
#include "core/limits.h"
#include "core/memory_guard.h"

namespace thaw::impl {
namespace {

// An empty tensor needs no memory, but kernels still multiply its other sizes and loop over them.
[[gnu::noinline]] void CheckOtherSizes(DType dtype, const Shape& empty) {
  int64_t bytes = SizeOf(dtype);
  for (int64_t size : empty) {
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes)) {
      throw StatusError(InvalidArgument("shape ", empty, " has sizes that are too large"));
    }
  }
  if (!IsAllowedTensorSize(bytes)) {
    throw StatusError(OverLimit(
        Limit::kTensorSize, Cat(dtype, empty, " is empty, but counts as ", FormatBytes(bytes))));
  }
}

// The number of elements of a shape that a tensor may have.
int64_t CheckedSize(DType dtype, const Shape& shape) {
  constexpr int64_t kMostElements = int64_t{1} << 56;  // So that bytes cannot overflow either.
  for (int64_t size : shape) {
    if (size < 0) throw StatusError(InvalidArgument("shape ", shape, " has a negative size"));
  }
  const int64_t size = shape.num_elements();
  if (size > kMostElements) {
    throw StatusError(InvalidArgument("a tensor of ", dtype, shape, " has too many elements"));
  }
  if (size == 0) [[unlikely]]
    CheckOtherSizes(dtype, shape);
  return size;
}

[[noreturn]] void ThrowBadView(const Tensor& tensor, const Shape& shape) {
  throw StatusError(InvalidArgument("cannot view ", tensor, " as shape ", shape));
}

[[noreturn]] void ThrowTooLarge(const Tensor& tensor) {
  throw StatusError(
      OverLimit(Limit::kTensorSize,
                Cat(tensor, " needs ", FormatBytes(static_cast<int64_t>(tensor.bytes())))));
}

Allocator& AllocatorOf(Device* device) {
  return device != nullptr ? device->allocator() : HostAllocator();
}

Status CopyBytes(Device* source, const void* from, Device* target, void* to, size_t bytes) {
  if (source == nullptr) return target->CopyFromHost(from, to, bytes);
  if (target == nullptr) return source->CopyToHost(from, to, bytes);
  return target->CopyFromDevice(*source, from, to, bytes);
}

// Containers and variables may hold one another's handles, in a chain of any length. So only the
// outermost call frees; inner ones add to its list, which is linked through `memory`.
template <typename Buffer>
void FreeHandles(Buffer* buffer) {
  static thread_local Buffer* waiting = nullptr;
  static thread_local bool is_freeing = false;
  buffer->memory = std::exchange(waiting, buffer);
  if (std::exchange(is_freeing, true)) return;
  while (waiting != nullptr) {
    buffer = std::exchange(waiting, static_cast<Buffer*>(waiting->memory));
    const int64_t size = buffer->size;
    std::destroy_n(reinterpret_cast<ObjectPtr*>(reinterpret_cast<char*>(buffer) + kAlignment),
                   size);
    std::destroy_at(buffer);
    HostAllocator().Free(buffer, kAlignment + size * sizeof(ObjectPtr));
  }
  is_freeing = false;
}

}  // namespace

// On the host the Buffer and the elements are one allocation.
Tensor::Tensor(DType dtype, Shape shape, Allocator& allocator)
    : shape_(std::move(shape)), size_(CheckedSize(dtype, shape_)), dtype_(dtype) {
  static_assert(sizeof(Buffer) <= kAlignment);
  Allocator& host = HostAllocator();
  Allocator& owner = kPlain.contains(dtype) ? allocator : host;
  const bool on_host = &owner == &host;
  if (on_host && !IsAllowedTensorSize(bytes())) [[unlikely]]
    ThrowTooLarge(*this);
  auto* header = static_cast<char*>(host.Allocate(kAlignment + (on_host ? bytes() : 0)));
  if (header != nullptr) data_ = on_host ? header + kAlignment : owner.Allocate(bytes());
  if (data_ == nullptr) {
    if (header != nullptr) host.Free(header, kAlignment);
    const std::string where = owner.device() != nullptr ? Cat(" on ", owner.device()->name()) : "";
    throw StatusError(ResourceExhausted("out of memory", where, ": ", *this, " needs ", bytes(),
                                        " bytes", owner.DescribeUse()));
  }
  buffer_ =
      new (header) Buffer{.allocator = &owner, .memory = data_, .size = size_, .dtype = dtype};
  if (dtype == DType::kString) {
    std::uninitialized_default_construct_n(data<std::string>(), size_);
  } else if (kHandles.contains(dtype)) {
    std::uninitialized_default_construct_n(data<ObjectPtr>(), size_);
  }
}

Tensor Tensor::Zeros(DType dtype, Shape shape, Allocator& allocator) {
  Tensor tensor(dtype, std::move(shape), allocator);
  ZeroElements(tensor, 0, tensor.size());
  return tensor;
}

Tensor Tensor::Handle(DType dtype, ObjectPtr object) {
  Tensor tensor(dtype, {});
  *tensor.data<ObjectPtr>() = std::move(object);
  return tensor;
}

Tensor Tensor::Borrow(DType dtype, Shape shape, const void* data,
                      std::shared_ptr<const void> owner) {
  Tensor tensor;
  tensor.size_ = CheckedSize(dtype, shape);
  if (tensor.size_ == 0) return {dtype, std::move(shape)};
  tensor.shape_ = std::move(shape);
  tensor.dtype_ = dtype;
  tensor.data_ = const_cast<void*>(data);
  if (owner != nullptr) tensor.buffer_ = new Buffer{.owner = std::move(owner)};
  return tensor;
}

Tensor::Tensor(const Tensor& other)
    : shape_(other.shape_),
      buffer_(other.buffer_),
      data_(other.data_),
      size_(other.size_),
      dtype_(other.dtype_) {
  if (buffer_ != nullptr) buffer_->references.fetch_add(1, std::memory_order_relaxed);
}

Tensor::Tensor(Tensor&& other) noexcept
    : shape_(std::move(other.shape_)),
      buffer_(std::exchange(other.buffer_, nullptr)),
      data_(std::exchange(other.data_, nullptr)),
      size_(std::exchange(other.size_, 0)),
      dtype_(std::exchange(other.dtype_, DType::kInvalid)) {}

Tensor& Tensor::operator=(Tensor&& other) noexcept {
  if (this == &other) return *this;
  Tensor old;  // Freed last: `other` may live inside an object that this tensor holds.
  old.buffer_ = std::exchange(buffer_, std::exchange(other.buffer_, nullptr));
  shape_ = std::move(other.shape_);
  data_ = std::exchange(other.data_, nullptr);
  size_ = std::exchange(other.size_, 0);
  dtype_ = std::exchange(other.dtype_, DType::kInvalid);
  return *this;
}

void Tensor::Reset() {
  if (buffer_ != nullptr) Unref();
  shape_.clear();
  data_ = nullptr;
  size_ = 0;
  dtype_ = DType::kInvalid;
}

void Tensor::Unref() {
  Buffer* buffer = std::exchange(buffer_, nullptr);
  // A sole owner needs no locked instruction: nobody else can add a reference.
  if (buffer->references.load(std::memory_order_acquire) != 1 &&
      buffer->references.fetch_sub(1, std::memory_order_acq_rel) != 1) {
    return;
  }
  if (buffer->allocator == nullptr) {
    delete buffer;
    return;
  }
  if (kHandles.contains(buffer->dtype)) return FreeHandles(buffer);
  if (buffer->dtype == DType::kString) {
    std::destroy_n(static_cast<std::string*>(buffer->memory), buffer->size);
  }
  Allocator& host = HostAllocator();
  const size_t bytes = buffer->size * SizeOf(buffer->dtype);
  const bool on_host = buffer->allocator == &host;
  if (!on_host) {
    const UnguardedMemory for_the_devices_books;
    buffer->allocator->Free(buffer->memory, bytes);
  }
  std::destroy_at(buffer);
  host.Free(buffer, kAlignment + (on_host ? bytes : 0));
}

void Tensor::ThrowEmpty() const {
  throw StatusError(InvalidArgument("expected a single value, but got ", *this));
}

Tensor Tensor::Reshaped(Shape shape) const& { return Tensor(*this).Reshaped(std::move(shape)); }

Tensor Tensor::Reshaped(Shape shape) && {
  if (CheckedSize(dtype_, shape) != size_) ThrowBadView(*this, shape);
  shape_ = std::move(shape);
  return std::move(*this);
}

Tensor Tensor::Reinterpreted(DType dtype, Shape shape) const {
  const int64_t size = CheckedSize(dtype, shape);
  if (!kPlain.contains(dtype) || !kPlain.contains(dtype_) || size * SizeOf(dtype) != bytes()) {
    ThrowBadView(*this, shape);
  }
  const size_t alignment = SizeOf(dtype);  // A GPU loads even a complex128 in one piece.
  Tensor view = reinterpret_cast<uintptr_t>(data_) % alignment == 0 ? *this : Clone();
  view.dtype_ = dtype;
  view.size_ = size;
  view.shape_ = std::move(shape);
  return view;
}

Tensor Tensor::View(int64_t first_element, Shape shape) const {
  const int64_t size = CheckedSize(dtype_, shape);
  if (first_element < 0 || first_element > size_ - size) ThrowBadView(*this, shape);
  Tensor view = *this;
  view.data_ = view.data<char>() + first_element * SizeOf(dtype_);
  view.size_ = size;
  view.shape_ = std::move(shape);
  return view;
}

Tensor Tensor::Row(int64_t index) const {
  if (rank() == 0 || index < 0 || index >= dim(0)) {
    throw StatusError(InvalidArgument(*this, " has no row ", index));
  }
  return View(index * (size_ / dim(0)), shape_.Slice(1));
}

Tensor Tensor::Clone() const {
  if (!has_value()) return {};
  Tensor copy(dtype_, shape_, AllocatorOf(device()));
  CopyElements(*this, 0, copy, 0, size_);
  return copy;
}

Tensor Tensor::On(Device* device) const {
  if (device == this->device() || !kPlain.contains(dtype_)) return *this;
  Tensor copy(dtype_, shape_, AllocatorOf(device));
  CopyElements(*this, 0, copy, 0, size_);
  return copy;
}

std::string ToString(const Tensor& tensor) {
  return tensor.has_value() ? Cat(tensor.dtype(), tensor.shape()) : "no value";
}

void CopyElements(const Tensor& from, int64_t from_offset, Tensor& to, int64_t to_offset,
                  int64_t count) {
  if (count <= 0) return;
  if (from.dtype() != to.dtype() &&
      !(kHandles.contains(from.dtype()) && kHandles.contains(to.dtype()))) {
    throw StatusError(InvalidArgument("cannot copy elements of ", from, " into ", to));
  }
  if (kPlain.contains(from.dtype())) {
    const size_t width = SizeOf(from.dtype());
    const char* source = from.data<char>() + from_offset * width;
    char* target = to.data<char>() + to_offset * width;
    if (from.device() == nullptr && to.device() == nullptr) [[likely]] {
      std::memcpy(target, source, count * width);
    } else {
      ThrowIfFailed(CopyBytes(from.device(), source, to.device(), target, count * width));
    }
  } else if (from.dtype() == DType::kString) {
    std::copy_n(from.data<std::string>() + from_offset, count, to.data<std::string>() + to_offset);
  } else {
    std::copy_n(from.data<ObjectPtr>() + from_offset, count, to.data<ObjectPtr>() + to_offset);
  }
}

void ZeroElements(Tensor& tensor, int64_t offset, int64_t count) {
  if (count <= 0) return;
  if (kPlain.contains(tensor.dtype())) {
    const size_t width = SizeOf(tensor.dtype());
    char* first = tensor.data<char>() + offset * width;
    if (tensor.device() == nullptr) [[likely]] {
      std::memset(first, 0, count * width);
    } else {
      ThrowIfFailed(tensor.device()->Zero(first, count * width));
    }
  } else if (tensor.dtype() == DType::kString) {
    std::fill_n(tensor.data<std::string>() + offset, count, std::string());
  } else {
    std::fill_n(tensor.data<ObjectPtr>() + offset, count, nullptr);
  }
}

}  // namespace thaw::impl
