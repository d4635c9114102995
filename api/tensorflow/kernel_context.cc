// kernels.h: what a kernel's `compute` may ask.
#include "api/internal/kernel_guard.h"
#include "api/tensorflow/config.h"
#include "api/tensorflow/entry_points.h"
#include "api/tensorflow/kernel.h"

namespace {

void CheckInputIndex(TF_OpKernelContext* context, int index) {
  if (index < 0 || index >= TF_NumInputs(context)) Throw(OutOfRange("the op has no input ", index));
}

std::optional<TF_Tensor>& OutputAt(TF_OpKernelContext* context, int index) {
  if (index < 0 || index >= TF_NumOutputs(context))
    Throw(OutOfRange("the op has no output ", index));
  return context->outputs[index];
}

TF_Tensor Fresh(TF_DataType dtype, Shape shape) {
  Tensor tensor(ToDType(dtype), std::move(shape));
  Poison(tensor);
  return Wrap(std::move(tensor));
}

}  // namespace

int TF_NumInputs(TF_OpKernelContext* context) { return context ? context->kernel.num_inputs() : 0; }
int TF_NumOutputs(TF_OpKernelContext* context) {
  return context ? context->kernel.num_outputs() : 0;
}

void TF_OpKernelContext_Failure(TF_OpKernelContext* context, TF_Status* status) {
  if (context && status) context->failure.Update(ToStatus(*status));
}

void TF_GetInput(TF_OpKernelContext* context, int index, TF_Tensor** tensor, TF_Status* status) {
  Report(status, [&] {
    CheckInputIndex(context, index);
    TF_Tensor*& place = Deref(tensor, "the place for the tensor");
    // Kernels for TensorFlow count on its alignment, which a slice of a tensor may lack.
    const Tensor& input = context->kernel.input(index);
    const bool is_aligned = reinterpret_cast<uintptr_t>(input.data<void>()) % kAlignment == 0;
    place = NewTensor(is_aligned || !kPlain.contains(input.dtype()) ? input : input.Clone());
    if (place->data != input.data<void>()) context->copied_inputs.push_back(*place);
  });
}

void TF_InputRange(TF_OpKernelContext* context, const char* name, TF_InputRange_Args* args) {
  if (args == nullptr) return;
  Report(args->status, [&] {
    const ArgRange range =
        Deref(context, "the context").kernel.call().input_range(Text(name, "the name"));
    args->start = range.first;
    args->stop = range.first + range.count;
  });
}

TF_DataType TF_InputDatatype(TF_OpKernelContext* context, int index) {
  return index >= 0 && index < TF_NumInputs(context)
             ? ToC(context->kernel.call().input_types[index])
             : TF_DataType{};
}

TF_DataType TF_ExpectedOutputDataType(TF_OpKernelContext* context, int index) {
  return index >= 0 && index < TF_NumOutputs(context) ? ToC(context->kernel.output_type(index))
                                                      : TF_DataType{};
}

bool TF_IsHostMemoryInput(TF_OpKernelContext* context, int index, TF_Status* status) {
  return Checked(status, [&] {
    CheckInputIndex(context, index);
    return true;
  });
}

bool TF_IsHostMemoryOutput(TF_OpKernelContext* context, int index, TF_Status* status) {
  return Checked(status, [&] {
    OutputAt(context, index);
    return true;
  });
}

void TF_SetOutput(TF_OpKernelContext* context, int index, const TF_Tensor* tensor,
                  TF_Status* status) {
  Report(status, [&] { OutputAt(context, index) = Deref(tensor, "the tensor"); });
}

TF_Tensor* TF_GetMutableOutput(TF_OpKernelContext* context, int index, TF_Status* status) {
  return Checked(status, [&] {
    const std::optional<TF_Tensor>& output = OutputAt(context, index);
    Require(output.has_value(), "output ", index, " is not set");
    return new TF_Tensor(*output);
  });
}

TF_Tensor* TF_AllocateOutput(TF_OpKernelContext* context, int index, TF_DataType /*dtype*/,
                             const int64_t* dims, int num_dims, size_t /*length*/,
                             TF_Status* status) {
  return Checked(status, [&] {
    std::optional<TF_Tensor>& output = OutputAt(context, index);
    output = Fresh(TF_ExpectedOutputDataType(context, index), ToShape(dims, num_dims));
    return new TF_Tensor(*output);
  });
}

TF_Tensor* TF_ForwardInputOrAllocateOutput(TF_OpKernelContext* context, const int* candidates,
                                           int num_candidates, int index, const int64_t* dims,
                                           int num_dims, int* forwarded, TF_Status* status) {
  return Checked(status, [&] {
    std::optional<TF_Tensor>& output = OutputAt(context, index);
    const Shape shape = ToShape(dims, num_dims);
    KernelContext& kernel = context->kernel;
    int chosen = -1;
    for (const int candidate : Items(candidates, num_candidates, "candidates")) {
      CheckInputIndex(context, candidate);
      const Tensor& input = kernel.input(candidate);
      if (chosen >= 0 || !kPlain.contains(input.dtype()) || !input.is_exclusive()) continue;
      const Tensor result = std::move(kernel.AllocateOrReuse(index, shape, {candidate}));
      if (result.data<void>() != input.data<void>()) continue;
      chosen = candidate;
      output = Wrap(result);
    }
    if (chosen < 0) output = Fresh(TF_ExpectedOutputDataType(context, index), shape);
    if (forwarded != nullptr) *forwarded = chosen;
    return new TF_Tensor(*output);
  });
}

TF_Tensor* TF_AllocateTemp(TF_OpKernelContext* /*context*/, TF_DataType dtype, const int64_t* dims,
                           int num_dims, TF_AllocatorAttributes* /*attributes*/,
                           TF_Status* status) {
  return Checked(status, [&] { return new TF_Tensor(Fresh(dtype, ToShape(dims, num_dims))); });
}

TF_StringView TF_GetOpKernelName(TF_OpKernelContext* context) {
  if (context == nullptr) return {};
  const std::string& name = context->kernel.call().name;
  return {name.data(), name.size()};
}

int TF_GetDeviceId(TF_OpKernelContext* /*context*/) { return 0; }
TF_StringView TF_GetDeviceName(TF_OpKernelContext* /*context*/) {
  return {kHostName.data(), kHostName.size()};
}

SP_Stream TF_GetStream(TF_OpKernelContext* /*context*/, TF_Status* status) {
  TF_SetStatus(status, TF_FAILED_PRECONDITION, "a kernel on the CPU has no stream");
  return nullptr;
}
