#include "core/kernel.h"

namespace thaw::impl {

Tensor& KernelContext::Allocate(int index, Shape shape) {
  const bool is_on_host = output_memory_ != nullptr && output_memory_[index] == nullptr;
  return outputs_[index] = Tensor(output_type(index), std::move(shape),
                                  is_on_host ? HostAllocator() : device_.allocator());
}

Tensor& KernelContext::AllocateOrReuse(int index, Shape shape,
                                       std::initializer_list<int> candidates) {
  const int64_t size = shape.num_elements();
  for (int candidate : candidates) {
    const Tensor& old = input(candidate);
    if (inputs_[candidate].is_last_use && old.size() == size && old.dtype() == output_type(index) &&
        old.is_exclusive()) {
      return outputs_[index] = old.Reshaped(std::move(shape));
    }
  }
  return Allocate(index, std::move(shape));
}

Status KernelContext::WrongObject(int index, std::string_view wanted) const {
  const Object* found = ObjectOf<Object>(input(index));
  const bool is_frozen = call_.input_arg(index).is_ref && !kHandles.contains(input(index).dtype());
  return InvalidArgument("input '", call_.input_arg(index).name, "' must be ", wanted, ", but is ",
                         found != nullptr ? found->Describe() : Cat("a tensor ", input(index)),
                         is_frozen ? " (the variable was fed, or frozen into a constant)" : "");
}

StatusOr<std::vector<Tensor>> RunKernel(const Kernel& kernel, const OpCall& call, Device& device,
                                        SessionState& state, std::vector<Tensor> inputs) {
  std::vector<Operand> operands;
  operands.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) operands.push_back({static_cast<int32_t>(i), true});
  std::vector<Tensor> outputs(call.output_types.size());
  KernelContext context(call, device, state, inputs.data(), operands, outputs.data());
  THAW_RETURN_IF_ERROR(Catching([&] { return kernel.Run(context); }));
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].has_value()) return Internal("the kernel did not set output ", i);
  }
  return outputs;
}

}  // namespace thaw::impl
