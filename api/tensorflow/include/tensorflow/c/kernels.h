// Gives an op a kernel for the CPU.
#ifndef TENSORFLOW_C_KERNELS_H_
#define TENSORFLOW_C_KERNELS_H_

#include "tensorflow/c/c_api.h"

typedef struct TF_AsyncOpKernelDoneCallback TF_AsyncOpKernelDoneCallback;
typedef struct TF_KernelBuilder TF_KernelBuilder;
typedef struct TF_OpKernelConstruction TF_OpKernelConstruction;
typedef struct TF_OpKernelContext TF_OpKernelContext;
typedef struct SP_Stream_st* SP_Stream;

// A plugin may define this; it is called when the plugin is loaded.
TF_CAPI_EXPORT void TF_InitKernel(void);

// `create` and `destroy` are optional. TF_RegisterKernelBuilder frees the builder.
TF_CAPI_EXPORT TF_KernelBuilder* TF_NewKernelBuilder(const char* op_name, const char* device,
                                                     void* (*create)(TF_OpKernelConstruction*),
                                                     void (*compute)(void*, TF_OpKernelContext*),
                                                     void (*destroy)(void*));
TF_CAPI_EXPORT TF_KernelBuilder* TF_NewAsyncKernelBuilder(
    const char* op_name, const char* device, void* (*create)(TF_OpKernelConstruction*),
    void (*compute)(void*, TF_OpKernelContext*, TF_AsyncOpKernelDoneCallback*),
    void (*destroy)(void*));
TF_CAPI_EXPORT void TF_RunAsyncOpKernelDoneCallback(TF_AsyncOpKernelDoneCallback* callback);
TF_CAPI_EXPORT void TF_DeleteKernelBuilder(TF_KernelBuilder* builder);
TF_CAPI_EXPORT void TF_KernelBuilder_TypeConstraint(TF_KernelBuilder* builder,
                                                    const char* attr_name, TF_DataType dtype,
                                                    TF_Status* status);
TF_CAPI_EXPORT void TF_KernelBuilder_HostMemory(TF_KernelBuilder* builder, const char* arg_name);
TF_CAPI_EXPORT void TF_KernelBuilder_Priority(TF_KernelBuilder* builder, int32_t priority);
TF_CAPI_EXPORT void TF_KernelBuilder_Label(TF_KernelBuilder* builder, const char* label);
TF_CAPI_EXPORT void TF_RegisterKernelBuilder(const char* kernel_name, TF_KernelBuilder* builder,
                                             TF_Status* status);

// For `create`.
TF_CAPI_EXPORT void TF_OpKernelConstruction_Failure(TF_OpKernelConstruction* context,
                                                    TF_Status* status);
TF_CAPI_EXPORT TF_StringView TF_OpKernelConstruction_GetName(TF_OpKernelConstruction* context);
TF_CAPI_EXPORT bool TF_OpKernelConstruction_HasAttr(TF_OpKernelConstruction* context,
                                                    const char* name, TF_Status* status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrSize(TF_OpKernelConstruction* context,
                                                        const char* name, int32_t* list_size,
                                                        int32_t* total_size, TF_Status* status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrType(TF_OpKernelConstruction* context,
                                                        const char* name, TF_DataType* value,
                                                        TF_Status* status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrInt32(TF_OpKernelConstruction* context,
                                                         const char* name, int32_t* value,
                                                         TF_Status* status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrInt64(TF_OpKernelConstruction* context,
                                                         const char* name, int64_t* value,
                                                         TF_Status* status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrFloat(TF_OpKernelConstruction* context,
                                                         const char* name, float* value,
                                                         TF_Status* status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrBool(TF_OpKernelConstruction* context,
                                                        const char* name, TF_Bool* value,
                                                        TF_Status* status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrString(TF_OpKernelConstruction* context,
                                                          const char* name, char* value,
                                                          size_t max_length, TF_Status* status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrTensor(TF_OpKernelConstruction* context,
                                                          const char* name, TF_Tensor** value,
                                                          TF_Status* status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrTypeList(TF_OpKernelConstruction* context,
                                                            const char* name, TF_DataType* values,
                                                            int most, TF_Status* status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrInt32List(TF_OpKernelConstruction* context,
                                                             const char* name, int32_t* values,
                                                             int most, TF_Status* status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrInt64List(TF_OpKernelConstruction* context,
                                                             const char* name, int64_t* values,
                                                             int most, TF_Status* status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrFloatList(TF_OpKernelConstruction* context,
                                                             const char* name, float* values,
                                                             int most, TF_Status* status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrBoolList(TF_OpKernelConstruction* context,
                                                            const char* name, TF_Bool* values,
                                                            int most, TF_Status* status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrStringList(TF_OpKernelConstruction* context,
                                                              const char* name, char** values,
                                                              size_t* lengths, int most,
                                                              void* storage, size_t storage_size,
                                                              TF_Status* status);
TF_CAPI_EXPORT void TF_OpKernelConstruction_GetAttrTensorList(TF_OpKernelConstruction* context,
                                                              const char* name, TF_Tensor** values,
                                                              int most, TF_Status* status);
TF_CAPI_EXPORT TF_Buffer* TF_OpKernelConstruction_GetAttrFunction(TF_OpKernelConstruction* context,
                                                                  const char* name,
                                                                  TF_Status* status);

typedef struct TF_InputRange_Args {
  size_t struct_size;
  void* priv;
  int start;
  int stop;
  TF_Status* status;
} TF_InputRange_Args;
#define TF_InputRange_Args_STRUCT_SIZE TF_OFFSET_OF_END(TF_InputRange_Args, status)

// For `compute`, which deletes each tensor that it is given, and may run on several threads.
TF_CAPI_EXPORT int TF_NumInputs(TF_OpKernelContext* context);
TF_CAPI_EXPORT int TF_NumOutputs(TF_OpKernelContext* context);
TF_CAPI_EXPORT void TF_OpKernelContext_Failure(TF_OpKernelContext* context, TF_Status* status);
TF_CAPI_EXPORT void TF_GetInput(TF_OpKernelContext* context, int index, TF_Tensor** tensor,
                                TF_Status* status);
TF_CAPI_EXPORT void TF_InputRange(TF_OpKernelContext* context, const char* name,
                                  TF_InputRange_Args* args);
TF_CAPI_EXPORT TF_DataType TF_InputDatatype(TF_OpKernelContext* context, int index);
TF_CAPI_EXPORT TF_DataType TF_ExpectedOutputDataType(TF_OpKernelContext* context, int index);
TF_CAPI_EXPORT bool TF_IsHostMemoryInput(TF_OpKernelContext* context, int index, TF_Status* status);
TF_CAPI_EXPORT bool TF_IsHostMemoryOutput(TF_OpKernelContext* context, int index,
                                          TF_Status* status);
TF_CAPI_EXPORT void TF_SetOutput(TF_OpKernelContext* context, int index, const TF_Tensor* tensor,
                                 TF_Status* status);
TF_CAPI_EXPORT TF_Tensor* TF_GetMutableOutput(TF_OpKernelContext* context, int index,
                                              TF_Status* status);
TF_CAPI_EXPORT TF_Tensor* TF_AllocateOutput(TF_OpKernelContext* context, int index,
                                            TF_DataType dtype, const int64_t* dims, int num_dims,
                                            size_t length, TF_Status* status);
TF_CAPI_EXPORT TF_Tensor* TF_ForwardInputOrAllocateOutput(TF_OpKernelContext* context,
                                                          const int* candidates, int num_candidates,
                                                          int index, const int64_t* dims,
                                                          int num_dims, int* forwarded,
                                                          TF_Status* status);
TF_CAPI_EXPORT TF_Tensor* TF_AllocateTemp(TF_OpKernelContext* context, TF_DataType dtype,
                                          const int64_t* dims, int num_dims,
                                          TF_AllocatorAttributes* attributes, TF_Status* status);
TF_CAPI_EXPORT TF_StringView TF_GetOpKernelName(TF_OpKernelContext* context);
TF_CAPI_EXPORT int TF_GetDeviceId(TF_OpKernelContext* context);
TF_CAPI_EXPORT TF_StringView TF_GetDeviceName(TF_OpKernelContext* context);
TF_CAPI_EXPORT SP_Stream TF_GetStream(TF_OpKernelContext* context, TF_Status* status);

#endif  // TENSORFLOW_C_KERNELS_H_
