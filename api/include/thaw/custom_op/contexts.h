// What a shape function and a kernel can ask of thaw. Include thaw/custom_op.h.
#ifndef THAW_CUSTOM_OP_CONTEXTS_H_
#define THAW_CUSTOM_OP_CONTEXTS_H_

#include <cstddef>
#include <new>
#include <optional>

#include "thaw/custom_op/values.h"

namespace thaw::plugin {
namespace detail {

// No exception may cross into thaw, which another compiler may have built.
template <typename Body>
int Guard(ThawContext* context, const Body& body) noexcept {
  const auto fail = context->host->fail;
  try {
    body();
    return THAW_OK;
  } catch (const Error& error) {
    return fail(context, error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return fail(context, THAW_RESOURCE_EXHAUSTED, "out of memory");
  } catch (const std::exception& error) {
    const std::string message = std::string("it threw an exception: ") + error.what();
    return fail(context, THAW_INTERNAL, message.c_str());
  } catch (...) {
    return fail(context, THAW_INTERNAL, "it threw an exception that is no std::exception");
  }
}

// thaw keeps the message of its own failure, so this only unwinds.
inline void Check(int code) {
  if (code != THAW_OK) throw Error("a call to thaw failed", code);
}

}  // namespace detail

// One node. A list argument counts as several tensors.
class Context {
 public:
  explicit Context(ThawContext* context) : context_(context) {}

  // T is an integer (also for a dtype), bool, float, std::string, Shape, Tensor, or a vector of
  // one.
  template <typename T>
  T attr(const char* name) const {
    ThawAttr value;
    Call(&ThawHost::attr, name, &value);
    return detail::AttrValue<T>(value);
  }
  int num_inputs() const { return Counts().first; }
  int num_outputs() const { return Counts().second; }

  // The way to any function of thaw/plugin.h: Call(&ThawHost::zero, memory, bytes).
  template <typename Function, typename... Args>
  void Call(Function ThawHost::*function, Args... args) const {
    detail::Check((context_->host->*function)(context_, args...));
  }

 protected:
  ThawContext* context() const { return context_; }
  ThawTensor RawInput(int index) const {
    ThawTensor input;
    Call(&ThawHost::input, index, &input);
    return input;
  }
  std::optional<Tensor> KnownInput(int index) const {
    const ThawTensor input = RawInput(index);
    return input.data != nullptr ? std::optional(Tensor(input)) : std::nullopt;
  }

 private:
  std::pair<int, int> Counts() const {
    std::pair<int, int> counts;
    Call(&ThawHost::count_tensors, &counts.first, &counts.second);
    return counts;
  }

  ThawContext* context_;
};

// A shape function runs while little is known, and again before each run of a kernel, which may
// therefore rely on its checks.
class ShapeContext : public Context {
 public:
  using Context::Context;

  Shape input(int index) const { return Shape::FromC(RawInput(index).shape); }
  // Where the elements are known, and on the host.
  std::optional<Tensor> value(int index) const { return KnownInput(index); }

  // Refuses an input that cannot have `wanted`. Returns all that the two shapes say together.
  Shape Expect(int index, const Shape& wanted) const {
    Shape found = input(index);
    if (found.rank() < 0) return wanted;
    if (wanted.rank() < 0) return found;
    std::vector<int64_t> sizes = found.sizes();
    bool fits = found.rank() == wanted.rank();
    for (int axis = 0; fits && axis < found.rank(); ++axis) {
      if (sizes[axis] < 0) sizes[axis] = wanted[axis];
      fits = wanted[axis] < 0 || sizes[axis] == wanted[axis];
    }
    const char* name = "";
    Call(&ThawHost::input_name, index, &name);
    Require(fits, "input '", name, "' must have the shape ", wanted, ", but has ", found);
    return sizes;
  }

  void set_output(int index, const Shape& shape) { Call(&ThawHost::set_shape, index, shape.ToC()); }
};

// One side of a matrix product: row-major, with `row_stride` elements from row to row.
template <typename T>
struct Matrix {
  Matrix Transposed() const { return {data, row_stride, !transpose}; }
  ThawMatrix ToC() const { return {data, row_stride, transpose ? 1 : 0, packed}; }

  const T* data = nullptr;
  int64_t row_stride = 0;
  bool transpose = false;
  const void* packed = nullptr;  // See Pack.
};

// What preparing and running share.
class DeviceContext : public Context {
 public:
  using Context::Context;

  // Calls `body(begin, end)` on ranges that cover [0, count), on the session's threads.
  // `cost` is roughly the cycles for one item: small work stays on the calling thread.
  template <typename Body>
  void ParallelFor(int64_t count, double cost, const Body& body) const {
    struct Task {
      ThawContext* context;
      const Body* body;
    } task{context(), &body};
    void (*run)(void*, int64_t, int64_t) = [](void* data, int64_t begin, int64_t end) {
      const Task& self = *static_cast<Task*>(data);
      detail::Guard(self.context, [&] { (*self.body)(begin, end); });
    };
    Call(&ThawHost::parallel_for, count, cost, run, &task);
  }

  // The right-hand side b[k, n], made ready for several products. From a CPU kernel's constructor
  // it lasts as long as the kernel.
  template <typename T>
  Matrix<T> Pack(int64_t k, int64_t n, Matrix<T> b) const {
    ThawMatrix matrix = b.ToC();
    Call(&ThawHost::pack, kDType<T>, k, n, &matrix);
    b.packed = matrix.packed;
    return b;
  }
};

// What a kernel's constructor knows.
class PrepareContext : public DeviceContext {
 public:
  using DeviceContext::DeviceContext;

  // The value that the input has on every run, on the host.
  std::optional<Tensor> constant(int index) const { return KnownInput(index); }
};

class KernelContext : public DeviceContext {
 public:
  using DeviceContext::DeviceContext;

  Tensor input(int index) const { return Tensor(RawInput(index)); }

  // Every output must be allocated. Its elements start uninitialised.
  template <typename T>
  T* Allocate(int output, const Shape& shape) {
    static_assert(kDType<T> != THAW_STRING, "use AllocateRaw and SetString");
    return const_cast<T*>(Tensor(AllocateRaw(output, shape)).data<T>());
  }
  ThawTensor AllocateRaw(int output, const Shape& shape) {
    ThawTensor tensor;
    Call(&ThawHost::allocate_output, output, shape.ToC(), &tensor);
    return tensor;
  }
  void SetString(int output, int64_t element, std::string_view value) {
    Call(&ThawHost::set_string, output, element, ThawString{value.data(), value.size()});
  }

  // Uninitialised memory on the kernel's device, for this run.
  template <typename T>
  T* Scratch(int64_t count) {
    Require(count >= 0 && static_cast<size_t>(count) <= SIZE_MAX / sizeof(T),
            "cannot allocate scratch memory for ", count, " elements");
    void* memory = nullptr;
    Call(&ThawHost::allocate_scratch, count * sizeof(T), &memory);
    return static_cast<T*>(memory);
  }
  // These work on either device.
  template <typename T>
  void Copy(T* to, const T* from, int64_t count, int direction = THAW_COPY_WITHIN_DEVICE) {
    Call(&ThawHost::copy, direction, to, from, count * sizeof(T));
  }
  template <typename T>
  void Zero(T* memory, int64_t count) {
    Call(&ThawHost::zero, memory, count * sizeof(T));
  }
  // c[m, n] = a[m, k] b[k, n], or += where it accumulates. On a GPU, cuBLAS does it.
  template <typename T>
  void Gemm(int64_t m, int64_t k, int64_t n, const Matrix<T>& a, const Matrix<T>& b, T* c,
            int64_t c_row_stride, bool accumulate = false) {
    const ThawGemm product = {sizeof(ThawGemm), kDType<T>, accumulate ? 1 : 0, m, k, n, a.ToC(),
                              b.ToC(),          c,         c_row_stride};
    Call(&ThawHost::gemm, &product);
  }
};

}  // namespace thaw::plugin

#endif  // THAW_CUSTOM_OP_CONTEXTS_H_
