// The TFE_ calls for contexts and tensor handles.
#include "api/tensorflow/config.h"
#include "api/tensorflow/eager.h"
#include "api/tensorflow/entry_points.h"

struct TFE_ContextOptions {
  TF_SessionOptions session;
};

TFE_ContextOptions* TFE_NewContextOptions(void) { return new TFE_ContextOptions; }
void TFE_DeleteContextOptions(TFE_ContextOptions* options) { delete options; }

void TFE_ContextOptionsSetConfig(TFE_ContextOptions* options, const void* proto, size_t length,
                                 TF_Status* status) {
  TF_SetConfig(options ? &options->session : nullptr, proto, length, status);
}

// With one device, and each op done before its call returns, these have nothing to change.
void TFE_ContextOptionsSetAsync(TFE_ContextOptions* /*options*/, unsigned char /*enable*/) {}
void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions* /*options*/,
                                                TFE_ContextDevicePlacementPolicy /*policy*/) {}
void TFE_ContextStartStep(TFE_Context* /*context*/) {}
void TFE_ContextEndStep(TFE_Context* /*context*/) {}

TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status) {
  return Checked(status, [&] {
    return new TFE_Context{
        std::make_shared<EagerRuntime>(options ? options->session.config : Config())};
  });
}

void TFE_DeleteContext(TFE_Context* context) { delete context; }

TF_DeviceList* TFE_ContextListDevices(TFE_Context* /*context*/, TF_Status* status) {
  return Checked(status, [] { return NewDeviceList("none"); });
}

void TFE_ContextClearCaches(TFE_Context* context) {
  if (context != nullptr) context->runtime->ClearCache();
}

void TFE_ContextAddFunction(TFE_Context* context, TF_Function* function, TF_Status* status) {
  TF_GraphCopyFunction(context ? &context->runtime->graph : nullptr, function, nullptr, status);
}

void TFE_ContextAddFunctionDef(TFE_Context* context, const char* proto, size_t length,
                               TF_Status* status) {
  const std::unique_ptr<TF_Function> function(TF_FunctionImportFunctionDef(proto, length, status));
  if (function != nullptr) TFE_ContextAddFunction(context, function.get(), status);
}

unsigned char TFE_ContextHasFunction(TFE_Context* context, const char* name) {
  if (context == nullptr || name == nullptr) return 0;
  return Locked(&context->runtime->graph,
                [&](GraphState& state) { return state.library.functions.contains(name); });
}

TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status) {
  return Checked(status, [&] { return new TFE_TensorHandle{Unwrap(tensor, Hold::kShared)}; });
}

void TFE_DeleteTensorHandle(TFE_TensorHandle* handle) { delete handle; }
TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* handle) {
  return handle ? ToC(handle->value.dtype()) : TF_DataType{};
}

int TFE_TensorHandleNumDims(TFE_TensorHandle* handle, TF_Status* status) {
  return Checked(
      status, [&] { return Deref(handle, "the handle").value.rank(); }, -1);
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* handle, TF_Status* status) {
  return Checked(
      status, [&] { return Deref(handle, "the handle").value.size(); }, -1);
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle* handle, int axis, TF_Status* status) {
  const auto size = [&] {
    const Tensor& value = Deref(handle, "the handle").value;
    Require(axis >= 0 && axis < value.rank(), value, " has no axis ", axis);
    return value.dim(axis);
  };
  return Checked(status, size, -1);
}

const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return Checked(status, [&] {
    Deref(handle, "the handle");
    return kHostName.data();
  });
}

const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return TFE_TensorHandleDeviceName(handle, status);
}

TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* handle, TF_Status* status) {
  return Checked(status, [&] { return new TFE_TensorHandle(Deref(handle, "the handle")); });
}

TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* handle, TFE_Context* /*context*/,
                                               const char* device, TF_Status* status) {
  return Checked(status, [&] {
    RequireHost(device);
    return new TFE_TensorHandle(Deref(handle, "the handle"));
  });
}

TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status) {
  return Checked(status, [&] { return NewTensor(Deref(handle, "the handle").value); });
}
