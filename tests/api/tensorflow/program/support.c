#include "support.h"

#include <stdlib.h>

void CheckAt(const char* file, int line) {
  if (TF_GetCode(status) == TF_OK) return;
  fprintf(stderr, "%s:%d: %s\n", file, line, TF_Message(status));
  exit(1);
}

// Messages are each library's own, so they go where they are not compared.
void ShowCode(const char* label) {
  printf("%s: code %d\n", label, TF_GetCode(status));
  fprintf(stderr, "%s: %s\n", label, TF_Message(status));
}

void ShowTensor(const char* label, TF_Tensor* tensor) {
  const void* data = TF_TensorData(tensor);
  const TF_DataType dtype = TF_TensorType(tensor);
  printf("%s: dtype %d [", label, dtype);
  for (int i = 0; i < TF_NumDims(tensor); ++i) printf(i ? ",%d" : "%d", (int)TF_Dim(tensor, i));
  printf("]");
  for (int i = 0; i < TF_TensorElementCount(tensor); ++i) {
    if (dtype == TF_FLOAT) printf(" %.5g", ((const float*)data)[i]);
    if (dtype == TF_INT32) printf(" %d", ((const int32_t*)data)[i]);
    if (dtype == TF_INT64) printf(" %d", (int)((const int64_t*)data)[i]);
    if (dtype == TF_UINT8 || dtype == TF_BOOL) printf(" %d", ((const uint8_t*)data)[i]);
    if (dtype != TF_STRING) continue;
    const TF_TString* text = (const TF_TString*)data + i;
    printf(" '%.*s'", (int)TF_TString_GetSize(text), TF_TString_GetDataPointer(text));
  }
  printf("\n");
  TF_DeleteTensor(tensor);
}

void ShowShape(TF_Graph* graph, TF_Output output) {
  int64_t dims[8];
  const int rank = TF_GraphGetTensorNumDims(graph, output, status);
  TF_GraphGetTensorShape(graph, output, dims, rank, status);
  CHECK();
  printf("%s: dtype %d, rank %d", TF_OperationName(output.oper), TF_OperationOutputType(output),
         rank);
  for (int i = 0; i < rank; ++i) printf(" %d", (int)dims[i]);
  printf("\n");
}

void ShowOperations(TF_Graph* graph) {
  size_t position = 0;
  for (TF_Operation* node; (node = TF_GraphNextOperation(graph, &position));) {
    printf("%s = %s@%s", TF_OperationName(node), TF_OperationOpType(node),
           TF_OperationDevice(node));
    for (int i = 0; i < TF_OperationNumInputs(node); ++i) {
      const TF_Output input = TF_OperationInput((TF_Input){node, i});
      printf(" %s:%d", TF_OperationName(input.oper), input.index);
    }
    TF_Operation* first;
    if (TF_OperationGetControlInputs(node, &first, 1) > 0) printf(" ^%s", TF_OperationName(first));
    const int readers =
        TF_OperationNumOutputs(node) ? TF_OperationOutputNumConsumers((TF_Output){node, 0}) : 0;
    printf("; %d read it, %d wait\n", readers, TF_OperationNumControlOutputs(node));
  }
}

TF_Tensor* Numbers(TF_DataType dtype, const void* values, const int64_t* dims, int rank) {
  size_t bytes = TF_DataTypeSize(dtype);
  for (int i = 0; i < rank; ++i) bytes *= dims[i];
  TF_Tensor* tensor = TF_AllocateTensor(dtype, dims, rank, bytes);
  memcpy(TF_TensorData(tensor), values, bytes);
  return tensor;
}

TF_Tensor* String(const char* text) {
  TF_Tensor* tensor = TF_AllocateTensor(TF_STRING, DIMS(1), sizeof(TF_TString));
  TF_TString_Init(TF_TensorData(tensor));
  TF_TString_AssignView(TF_TensorData(tensor), text, strlen(text));
  return tensor;
}

TF_OperationDescription* Describe(TF_Graph* graph, const char* op, const char* name,
                                  const TF_Output* inputs, int count) {
  TF_OperationDescription* description = TF_NewOperation(graph, op, name);
  for (int i = 0; i < count; ++i) TF_AddInput(description, inputs[i]);
  return description;
}

TF_Output Finish(TF_OperationDescription* description) {
  const TF_Output output = {TF_FinishOperation(description, status), 0};
  CHECK();
  return output;
}

TF_Output Op(TF_Graph* graph, const char* op, const char* name, const TF_Output* inputs,
             int count) {
  return Finish(Describe(graph, op, name, inputs, count));
}

TF_Output Const(TF_Graph* graph, const char* name, TF_Tensor* value) {
  TF_OperationDescription* description = TF_NewOperation(graph, "Const", name);
  TF_SetAttrType(description, "dtype", TF_TensorType(value));
  TF_SetAttrTensor(description, "value", value, status);
  TF_DeleteTensor(value);
  return Finish(description);
}

TF_Output Placeholder(TF_Graph* graph, const char* name, TF_DataType dtype, const int64_t* dims,
                      int rank) {
  TF_OperationDescription* description = TF_NewOperation(graph, "Placeholder", name);
  TF_SetAttrType(description, "dtype", dtype);
  TF_SetAttrShape(description, "shape", dims, rank);
  return Finish(description);
}

TF_Output Named(TF_Graph* graph, const char* name) {
  return (TF_Output){TF_GraphOperationByName(graph, name), 0};
}

TF_Session* Open(TF_Graph* graph) {
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_Session* session = TF_NewSession(graph, options, status);
  CHECK();
  TF_DeleteSessionOptions(options);
  return session;
}

void Close(TF_Session* session) {
  TF_CloseSession(session, status);
  TF_DeleteSession(session, status);
  CHECK();
}

void Run(TF_Session* session, TF_Output fetch, TF_Output feed, TF_Tensor* value) {
  TF_Tensor* result;
  TF_SessionRun(session, NULL, &feed, &value, value != NULL, &fetch, &result, 1, NULL, 0, NULL,
                status);
  if (value) TF_DeleteTensor(value);
  if (TF_GetCode(status) == TF_OK) {
    ShowTensor("run", result);
  } else {
    ShowCode("run");
  }
}

void Fetch(TF_Session* session, TF_Output fetch) { Run(session, fetch, fetch, NULL); }

void RunTarget(TF_Session* session, TF_Output target) {
  const TF_Operation* operation = target.oper;
  TF_SessionRun(session, NULL, NULL, NULL, 0, NULL, NULL, 0, &operation, 1, NULL, status);
  CHECK();
}
