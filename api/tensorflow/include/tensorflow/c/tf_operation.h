// What an operation says of itself. Programs include c_api.h.
#ifndef TENSORFLOW_C_TF_OPERATION_H_
#define TENSORFLOW_C_TF_OPERATION_H_

#include "tensorflow/c/tf_graph.h"

typedef struct TF_AttrMetadata {
  unsigned char is_list;
  int64_t list_size;
  TF_AttrType type;
  int64_t total_size;  // The bytes of strings, or the axes of shapes.
} TF_AttrMetadata;

// A call with `most` writes no more items than that.
TF_CAPI_EXPORT const char* TF_OperationName(TF_Operation* operation);
TF_CAPI_EXPORT const char* TF_OperationOpType(TF_Operation* operation);
TF_CAPI_EXPORT const char* TF_OperationDevice(TF_Operation* operation);
TF_CAPI_EXPORT int TF_OperationNumInputs(TF_Operation* operation);
TF_CAPI_EXPORT int TF_OperationNumOutputs(TF_Operation* operation);
TF_CAPI_EXPORT TF_DataType TF_OperationOutputType(TF_Output output);
TF_CAPI_EXPORT TF_Output TF_OperationInput(TF_Input input);
TF_CAPI_EXPORT TF_DataType TF_OperationInputType(TF_Input input);
TF_CAPI_EXPORT void TF_OperationAllInputs(TF_Operation* operation, TF_Output* inputs, int most);
TF_CAPI_EXPORT int TF_OperationInputListLength(TF_Operation* operation, const char* arg_name,
                                               TF_Status* status);
TF_CAPI_EXPORT int TF_OperationOutputListLength(TF_Operation* operation, const char* arg_name,
                                                TF_Status* status);
TF_CAPI_EXPORT int TF_OperationOutputNumConsumers(TF_Output output);
TF_CAPI_EXPORT int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int most);
TF_CAPI_EXPORT int TF_OperationNumControlInputs(TF_Operation* operation);
TF_CAPI_EXPORT int TF_OperationGetControlInputs(TF_Operation* operation, TF_Operation** inputs,
                                                int most);
TF_CAPI_EXPORT int TF_OperationNumControlOutputs(TF_Operation* operation);
TF_CAPI_EXPORT int TF_OperationGetControlOutputs(TF_Operation* operation, TF_Operation** outputs,
                                                 int most);
TF_CAPI_EXPORT void TF_OperationToNodeDef(TF_Operation* operation, TF_Buffer* node_def,
                                          TF_Status* status);

// The caller deletes the tensors and buffers that these give.
TF_CAPI_EXPORT int TF_OperationGetNumAttrs(TF_Operation* operation);
TF_CAPI_EXPORT int TF_OperationGetAttrNameLength(TF_Operation* operation, int index);
TF_CAPI_EXPORT void TF_OperationGetAttrName(TF_Operation* operation, int index, char* name,
                                            TF_Status* status);
TF_CAPI_EXPORT TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* operation,
                                                           const char* name, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrString(TF_Operation* operation, const char* name,
                                              void* value, size_t max_length, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrStringList(TF_Operation* operation, const char* name,
                                                  void** values, size_t* lengths, int most,
                                                  void* storage, size_t storage_size,
                                                  TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrInt(TF_Operation* operation, const char* name,
                                           int64_t* value, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrIntList(TF_Operation* operation, const char* name,
                                               int64_t* values, int most, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrFloat(TF_Operation* operation, const char* name,
                                             float* value, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrFloatList(TF_Operation* operation, const char* name,
                                                 float* values, int most, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrBool(TF_Operation* operation, const char* name,
                                            unsigned char* value, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrBoolList(TF_Operation* operation, const char* name,
                                                unsigned char* values, int most, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrType(TF_Operation* operation, const char* name,
                                            TF_DataType* value, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrTypeList(TF_Operation* operation, const char* name,
                                                TF_DataType* values, int most, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrShape(TF_Operation* operation, const char* name,
                                             int64_t* dims, int num_dims, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrShapeList(TF_Operation* operation, const char* name,
                                                 int64_t** dims, int* num_dims, int most,
                                                 int64_t* storage, int storage_size,
                                                 TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrTensorShapeProto(TF_Operation* operation, const char* name,
                                                        TF_Buffer* value, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* operation,
                                                            const char* name, TF_Buffer** values,
                                                            int most, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrTensor(TF_Operation* operation, const char* name,
                                              TF_Tensor** value, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrTensorList(TF_Operation* operation, const char* name,
                                                  TF_Tensor** values, int most, TF_Status* status);
TF_CAPI_EXPORT void TF_OperationGetAttrValueProto(TF_Operation* operation, const char* name,
                                                  TF_Buffer* value, TF_Status* status);

#endif  // TENSORFLOW_C_TF_OPERATION_H_
