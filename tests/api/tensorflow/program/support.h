// For a program that prints what the C API does, so that two libraries can be compared.
#ifndef THAW_TESTS_API_TENSORFLOW_PROGRAM_SUPPORT_H_
#define THAW_TESTS_API_TENSORFLOW_PROGRAM_SUPPORT_H_

#include <stdio.h>
#include <string.h>

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/eager/c_api.h"

#define DIMS(...) (const int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / 8
#define SCALAR NULL, 0
#define FLOATS(...) ((float[]){__VA_ARGS__})
#define OUTPUTS(...) \
  (TF_Output[]){__VA_ARGS__}, sizeof((TF_Output[]){__VA_ARGS__}) / sizeof(TF_Output)
#define NO_INPUTS NULL, 0
#define CHECK() CheckAt(__FILE__, __LINE__)

extern TF_Status* status;
extern const char* formats;  // The folder of test models.
extern const char* plugin;

void CheckAt(const char* file, int line);
void ShowCode(const char* label);
void ShowTensor(const char* label, TF_Tensor* tensor);  // And deletes it.
void ShowShape(TF_Graph* graph, TF_Output output);
void ShowOperations(TF_Graph* graph);

TF_Tensor* Numbers(TF_DataType dtype, const void* values, const int64_t* dims, int rank);
TF_Tensor* String(const char* text);  // A vector of one, which views `text`.

TF_OperationDescription* Describe(TF_Graph* graph, const char* op, const char* name,
                                  const TF_Output* inputs, int count);
TF_Output Finish(TF_OperationDescription* description);
TF_Output Op(TF_Graph* graph, const char* op, const char* name, const TF_Output* inputs, int count);
TF_Output Const(TF_Graph* graph, const char* name, TF_Tensor* value);  // Deletes the value.
TF_Output Placeholder(TF_Graph* graph, const char* name, TF_DataType dtype, const int64_t* dims,
                      int rank);
TF_Output Named(TF_Graph* graph, const char* name);

TF_Session* Open(TF_Graph* graph);
void Close(TF_Session* session);
// Shows the result or the error's code, and deletes `value`, which may be null.
void Run(TF_Session* session, TF_Output fetch, TF_Output feed, TF_Tensor* value);
void Fetch(TF_Session* session, TF_Output fetch);
void RunTarget(TF_Session* session, TF_Output target);

#endif  // THAW_TESTS_API_TENSORFLOW_PROGRAM_SUPPORT_H_
