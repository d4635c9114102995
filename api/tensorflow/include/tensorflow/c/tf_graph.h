// Graphs: building, importing and looking into them. Programs include c_api.h.
#ifndef TENSORFLOW_C_TF_GRAPH_H_
#define TENSORFLOW_C_TF_GRAPH_H_

#include "tensorflow/c/tf_attrtype.h"
#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_tensor.h"

typedef struct TF_Graph TF_Graph;
typedef struct TF_Operation TF_Operation;
typedef struct TF_OperationDescription TF_OperationDescription;
typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;
typedef struct TF_ImportGraphDefResults TF_ImportGraphDefResults;

typedef struct TF_Input {
  TF_Operation* oper;
  int index;
} TF_Input;

typedef struct TF_Output {
  TF_Operation* oper;
  int index;
} TF_Output;

// A graph owns its operations, and may be deleted before its sessions.
TF_CAPI_EXPORT TF_Graph* TF_NewGraph(void);
TF_CAPI_EXPORT void TF_DeleteGraph(TF_Graph* graph);
TF_CAPI_EXPORT TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name);
TF_CAPI_EXPORT TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position);
TF_CAPI_EXPORT void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status);
TF_CAPI_EXPORT void TF_GraphGetOpDef(TF_Graph* graph, const char* op_name, TF_Buffer* op_def,
                                     TF_Status* status);
TF_CAPI_EXPORT void TF_GraphVersions(TF_Graph* graph, TF_Buffer* version_def, TF_Status* status);

// What is known of a shape before a run; -1 is an unknown rank or size.
TF_CAPI_EXPORT int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status);
TF_CAPI_EXPORT void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims,
                                           int num_dims, TF_Status* status);
TF_CAPI_EXPORT void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims,
                                           int num_dims, TF_Status* status);

// TF_FinishOperation frees the description, and reports any mistake that was made in it.
TF_CAPI_EXPORT TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* op_type,
                                                        const char* name);
TF_CAPI_EXPORT TF_Operation* TF_FinishOperation(TF_OperationDescription* description,
                                                TF_Status* status);
TF_CAPI_EXPORT void TF_SetDevice(TF_OperationDescription* description, const char* device);
TF_CAPI_EXPORT void TF_AddInput(TF_OperationDescription* description, TF_Output input);
TF_CAPI_EXPORT void TF_AddInputList(TF_OperationDescription* description, const TF_Output* inputs,
                                    int count);
TF_CAPI_EXPORT void TF_AddControlInput(TF_OperationDescription* description, TF_Operation* input);
TF_CAPI_EXPORT void TF_ColocateWith(TF_OperationDescription* description, TF_Operation* leader);
TF_CAPI_EXPORT void TF_SetAttrString(TF_OperationDescription* description, const char* name,
                                     const void* value, size_t length);
TF_CAPI_EXPORT void TF_SetAttrStringList(TF_OperationDescription* description, const char* name,
                                         const void* const* values, const size_t* lengths,
                                         int count);
TF_CAPI_EXPORT void TF_SetAttrInt(TF_OperationDescription* description, const char* name,
                                  int64_t value);
TF_CAPI_EXPORT void TF_SetAttrIntList(TF_OperationDescription* description, const char* name,
                                      const int64_t* values, int count);
TF_CAPI_EXPORT void TF_SetAttrFloat(TF_OperationDescription* description, const char* name,
                                    float value);
TF_CAPI_EXPORT void TF_SetAttrFloatList(TF_OperationDescription* description, const char* name,
                                        const float* values, int count);
TF_CAPI_EXPORT void TF_SetAttrBool(TF_OperationDescription* description, const char* name,
                                   unsigned char value);
TF_CAPI_EXPORT void TF_SetAttrBoolList(TF_OperationDescription* description, const char* name,
                                       const unsigned char* values, int count);
TF_CAPI_EXPORT void TF_SetAttrType(TF_OperationDescription* description, const char* name,
                                   TF_DataType value);
TF_CAPI_EXPORT void TF_SetAttrTypeList(TF_OperationDescription* description, const char* name,
                                       const TF_DataType* values, int count);
TF_CAPI_EXPORT void TF_SetAttrFuncName(TF_OperationDescription* description, const char* name,
                                       const char* value, size_t length);
TF_CAPI_EXPORT void TF_SetAttrPlaceholder(TF_OperationDescription* description, const char* name,
                                          const char* placeholder);
TF_CAPI_EXPORT void TF_SetAttrShape(TF_OperationDescription* description, const char* name,
                                    const int64_t* dims, int num_dims);
TF_CAPI_EXPORT void TF_SetAttrShapeList(TF_OperationDescription* description, const char* name,
                                        const int64_t* const* dims, const int* num_dims, int count);
TF_CAPI_EXPORT void TF_SetAttrTensorShapeProto(TF_OperationDescription* description,
                                               const char* name, const void* proto, size_t length,
                                               TF_Status* status);
TF_CAPI_EXPORT void TF_SetAttrTensorShapeProtoList(TF_OperationDescription* description,
                                                   const char* name, const void* const* protos,
                                                   const size_t* lengths, int count,
                                                   TF_Status* status);
TF_CAPI_EXPORT void TF_SetAttrTensor(TF_OperationDescription* description, const char* name,
                                     TF_Tensor* value, TF_Status* status);
TF_CAPI_EXPORT void TF_SetAttrTensorList(TF_OperationDescription* description, const char* name,
                                         TF_Tensor* const* values, int count, TF_Status* status);
TF_CAPI_EXPORT void TF_SetAttrValueProto(TF_OperationDescription* description, const char* name,
                                         const void* proto, size_t length, TF_Status* status);

// Of the importing calls, each adds the whole GraphDef or nothing.
TF_CAPI_EXPORT TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions(void);
TF_CAPI_EXPORT void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options);
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options,
                                                      const char* prefix);
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* options,
                                                             const char* device);
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions* options,
                                                             unsigned char enable);
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions* options,
                                                              unsigned char enable);
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* options,
                                                            const char* name, int index,
                                                            TF_Output replacement);
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsRemapControlDependency(
    TF_ImportGraphDefOptions* options, const char* name, TF_Operation* replacement);
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions* options,
                                                                 TF_Operation* operation);
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* options,
                                                            const char* name, int index);
TF_CAPI_EXPORT int TF_ImportGraphDefOptionsNumReturnOutputs(
    const TF_ImportGraphDefOptions* options);
TF_CAPI_EXPORT void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions* options,
                                                               const char* name);
TF_CAPI_EXPORT int TF_ImportGraphDefOptionsNumReturnOperations(
    const TF_ImportGraphDefOptions* options);
TF_CAPI_EXPORT void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                                           const TF_ImportGraphDefOptions* options,
                                           TF_Status* status);
TF_CAPI_EXPORT void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph,
                                                            const TF_Buffer* graph_def,
                                                            const TF_ImportGraphDefOptions* options,
                                                            TF_Output* outputs, int count,
                                                            TF_Status* status);
TF_CAPI_EXPORT TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults(
    TF_Graph* graph, const TF_Buffer* graph_def, const TF_ImportGraphDefOptions* options,
    TF_Status* status);
TF_CAPI_EXPORT void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results);
TF_CAPI_EXPORT void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults* results,
                                                          int* count, TF_Output** outputs);
TF_CAPI_EXPORT void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults* results,
                                                             int* count,
                                                             TF_Operation*** operations);
TF_CAPI_EXPORT void TF_ImportGraphDefResultsMissingUnusedInputMappings(
    TF_ImportGraphDefResults* results, int* count, const char*** names, int** indexes);

#endif  // TENSORFLOW_C_TF_GRAPH_H_
