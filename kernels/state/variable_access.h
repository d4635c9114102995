// How a kernel reaches a variable, whether through a reference or a resource handle.
#ifndef THAW_KERNELS_STATE_VARIABLE_ACCESS_H_
#define THAW_KERNELS_STATE_VARIABLE_ACCESS_H_

#include <string>
#include <string_view>

#include "core/kernel.h"
#include "core/variable.h"

namespace thaw::impl {

// Names the state that a node shares with others: `shared_name` within its `container`.
std::string SharedStateKey(const Attrs& attrs, std::string_view shared_name);

// The variable of an input, checked to hold `dtype`.
StatusOr<Variable*> InputVariable(KernelContext& context, int index, DType dtype);
// The error for any use but a plain read or assignment of a variable that has no value.
Status CheckHasValue(const Variable& variable);
// The value of an input's variable, to read.
StatusOr<Tensor> VariableValue(KernelContext& context, int index, DType dtype);
// The same, to overwrite before the kernel returns.
StatusOr<Tensor*> VariableToUpdate(KernelContext& context, int index, DType dtype);
// That of input 0, checked to be like `change`.
StatusOr<Tensor*> VariableToChangeBy(KernelContext& context, const Tensor& change);

// `input`, or a copy where it lies in the memory of `target`, as a read of a reference variable
// may. Indices that were checked must not change while they are used.
Tensor Unaliased(const Tensor& input, const Tensor& target);

// Ends an update. The op for a reference passes it on, and the one for a resource has no output.
Status PassReferenceOn(KernelContext& context);

}  // namespace thaw::impl

#endif  // THAW_KERNELS_STATE_VARIABLE_ACCESS_H_
