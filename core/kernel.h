// How one device computes one op.
#ifndef THAW_CORE_KERNEL_H_
#define THAW_CORE_KERNEL_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

#include "core/device.h"
#include "core/op_schema.h"
#include "core/session_state.h"

namespace thaw::impl {

// What is known once, when a plan is compiled.
class PrepareContext {
 public:
  // `constants` has an entry for each input, null where the input may change.
  PrepareContext(const OpCall& call, Device& device, SessionState& state,
                 std::vector<const Tensor*> constants)
      : call_(call),
        device_(device),
        state_(state),
        constants_(std::move(constants)),
        released_(constants_.size()) {}

  const OpCall& call() const { return call_; }
  const Attrs& attrs() const { return call_.attrs; }
  Device& device() const { return device_; }
  ThreadPool& pool() const { return device_.pool(); }
  SessionState& state() const { return state_; }

  // The value that the input has on every run, in the host's memory, or null.
  const Tensor* constant(int index) const { return constants_[index]; }

  // The T that `make()` returns for a constant input, shared with every other node
  // that asks for that tensor. `tag` spells whatever else the result depends on.
  template <typename T, typename Make>
  std::shared_ptr<const T> Derive(int index, std::string_view tag, const Make& make) {
    return std::static_pointer_cast<const T>(
        state_.Derive(*constant(index), Cat(typeid(T).name(), tag),
                      [&] { return std::make_shared<const T>(make()); }));
  }

  // Says that Run needs only the dtype and shape of a constant input, so that its
  // elements can be freed. Run must then not read them.
  void ReleaseConstant(int index) { released_[index] = true; }
  bool is_released(int index) const { return released_[index]; }

 private:
  const OpCall& call_;
  Device& device_;
  SessionState& state_;
  std::vector<const Tensor*> constants_;
  std::vector<bool> released_;
};

// An input of an instruction: its slot, and whether any later instruction reads it.
struct Operand {
  int32_t slot = 0;
  bool is_last_use = false;
};

// What is known on each run. Inputs have the dtypes that the schema says, except that
// a `ref` input is a handle to its Variable; their shapes and elements are unchecked.
class KernelContext {
 public:
  // `output_memory` says where each output belongs. Null puts them all on `device`.
  KernelContext(const OpCall& call, Device& device, SessionState& state, Tensor* slots,
                std::span<const Operand> inputs, Tensor* outputs,
                Device* const* output_memory = nullptr)
      : call_(call),
        device_(device),
        state_(state),
        slots_(slots),
        inputs_(inputs),
        outputs_(outputs),
        output_memory_(output_memory) {}

  const OpCall& call() const { return call_; }
  const Attrs& attrs() const { return call_.attrs; }
  Device& device() const { return device_; }
  ThreadPool& pool() const { return device_.pool(); }
  SessionState& state() const { return state_; }

  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  const Tensor& input(int index) const { return slots_[inputs_[index].slot]; }
  // The input, moved where this is its last use, so that it may be exclusive.
  // `input(index)` must not be used afterwards.
  Tensor TakeInput(int index) {
    Tensor& slot = slots_[inputs_[index].slot];
    return inputs_[index].is_last_use ? Tensor(std::move(slot)) : Tensor(slot);
  }
  // The object behind a handle input, or an error that says what the input is instead.
  // `wanted` describes a T, with its article.
  template <typename T>
  StatusOr<T*> object(int index, std::string_view wanted) const {
    T* found = ObjectOf<T>(input(index));
    if (found == nullptr) [[unlikely]]
      return WrongObject(index, wanted);
    return found;
  }

  int num_outputs() const { return static_cast<int>(call_.output_types.size()); }
  DType output_type(int index) const { return call_.output_types[index]; }
  // Every output must be set by one of these three. Numbers start uninitialised.
  Tensor& Allocate(int index, Shape shape);
  // As Allocate, but in the memory of one of the `candidates` where nothing else needs
  // it and it has as many elements of the same dtype. The input stays readable.
  Tensor& AllocateOrReuse(int index, Shape shape, std::initializer_list<int> candidates);
  // The executor moves a `value` that is not where the output belongs.
  Tensor& SetOutput(int index, Tensor value) { return outputs_[index] = std::move(value); }

 private:
  Status WrongObject(int index, std::string_view wanted) const;

  const OpCall& call_;
  Device& device_;
  SessionState& state_;
  Tensor* slots_;
  std::span<const Operand> inputs_;
  Tensor* outputs_;
  Device* const* output_memory_;
};

// The executor adds the node's name, its place and its input shapes to an error,
// so a kernel's message says only what is wrong.
class Kernel {
 public:
  virtual ~Kernel() = default;

  // Reads attributes and packs constant weights. An error waits until the node runs.
  virtual Status Prepare(PrepareContext& /*context*/) { return OkStatus(); }
  // Several threads may call this at once.
  virtual Status Run(KernelContext& context) const = 0;
};

// Runs a prepared kernel outside any plan.
StatusOr<std::vector<Tensor>> RunKernel(const Kernel& kernel, const OpCall& call, Device& device,
                                        SessionState& state, std::vector<Tensor> inputs);

}  // namespace thaw::impl

#endif  // THAW_CORE_KERNEL_H_
