// Two ops written against TensorFlow's ops.h and kernels.h. It is C++ because those headers are.
#include <stdio.h>

#include "tensorflow/c/kernels.h"
#include "tensorflow/c/ops.h"

namespace {

struct Status {
  ~Status() { TF_DeleteStatus(status); }
  TF_Status* status = TF_NewStatus();
};

struct Scaling {
  float scale = 0;
  int32_t count = 0;
  int32_t shifts[8] = {};
};

// scaled = x * scale + sum(shifts), and the sum of each of its rows.
void ScaleRowsShape(TF_ShapeInferenceContext* context, TF_Status* status) {
  TF_ShapeHandle* shape = TF_NewShapeHandle();
  TF_ShapeInferenceContextGetInput(context, 0, shape, status);
  TF_ShapeHandle* matrix = TF_NewShapeHandle();
  TF_ShapeInferenceContextWithRank(context, shape, 2, matrix, status);
  if (TF_GetCode(status) == TF_OK) {
    TF_ShapeInferenceContextSetOutput(context, 0, matrix, status);
    TF_ShapeInferenceContextSubshape(context, matrix, 0, -1, shape, status);
    TF_ShapeInferenceContextSetOutput(context, 1, shape, status);
  }
  TF_DeleteShapeHandle(matrix);
  TF_DeleteShapeHandle(shape);
}

void* CreateScaling(TF_OpKernelConstruction* context) {
  Status s;
  auto* scaling = new Scaling;
  int32_t unused = 0;
  TF_OpKernelConstruction_GetAttrFloat(context, "scale", &scaling->scale, s.status);
  TF_OpKernelConstruction_GetAttrSize(context, "shifts", &scaling->count, &unused, s.status);
  TF_OpKernelConstruction_GetAttrInt32List(context, "shifts", scaling->shifts, scaling->count,
                                           s.status);
  if (scaling->scale == 0) TF_SetStatus(s.status, TF_INVALID_ARGUMENT, "the scale is zero");
  if (TF_GetCode(s.status) != TF_OK) TF_OpKernelConstruction_Failure(context, s.status);
  return scaling;
}

void ScaleRows(void* kernel, TF_OpKernelContext* context) {
  const Scaling& scaling = *static_cast<Scaling*>(kernel);
  Status s;
  TF_Tensor* x = nullptr;
  TF_GetInput(context, 0, &x, s.status);
  const int64_t dims[] = {TF_Dim(x, 0), TF_Dim(x, 1)};
  const auto* from = static_cast<const float*>(TF_TensorData(x));
  TF_DeleteTensor(x);  // So that its memory can be forwarded.
  int candidate = 0;
  int forwarded = 0;
  TF_Tensor* scaled =
      TF_ForwardInputOrAllocateOutput(context, &candidate, 1, 0, dims, 2, &forwarded, s.status);
  TF_AllocatorAttributes on_host = {TF_ALLOCATOR_ATTRIBUTES_STRUCT_SIZE, 1};
  TF_Tensor* sums = TF_AllocateTemp(context, TF_FLOAT, dims, 1, &on_host, s.status);
  auto* to = static_cast<float*>(TF_TensorData(scaled));
  for (int64_t row = 0; row < dims[0]; ++row) {
    float& sum = static_cast<float*>(TF_TensorData(sums))[row] = 0;
    for (int64_t column = 0; column < dims[1]; ++column, ++to) {
      *to = *from++ * scaling.scale;
      for (int i = 0; i < scaling.count; ++i) *to += scaling.shifts[i];
      sum += *to;
    }
  }
  TF_SetOutput(context, 1, sums, s.status);
  TF_DeleteTensor(sums);
  TF_DeleteTensor(scaled);
}

// Appends the number of the call to a text.
void NumberCalls(void* calls, TF_OpKernelContext* context) {
  Status s;
  TF_Tensor* input = nullptr;
  TF_GetInput(context, 0, &input, s.status);
  const auto* text = static_cast<const TF_TString*>(TF_TensorData(input));
  if (TF_TString_GetSize(text) == 0) {
    TF_SetStatus(s.status, TF_OUT_OF_RANGE, "the text is empty");
    TF_OpKernelContext_Failure(context, s.status);
  } else {
    TF_Tensor* output =
        TF_AllocateOutput(context, 0, TF_STRING, nullptr, 0, sizeof(TF_TString), s.status);
    auto* numbered = static_cast<TF_TString*>(TF_TensorData(output));
    char number[16];
    TF_TString_Append(numbered, text);
    TF_TString_AppendN(numbered, number,
                       snprintf(number, sizeof number, " %d", ++*static_cast<int*>(calls)));
    TF_DeleteTensor(output);
  }
  TF_DeleteTensor(input);
}

void DefineOps(TF_Status* status) {
  TF_OpDefinitionBuilder* op = TF_NewOpDefinitionBuilder("ScaleRows");
  TF_OpDefinitionBuilderAddInput(op, "x: T");
  TF_OpDefinitionBuilderAddOutput(op, "scaled: T");
  TF_OpDefinitionBuilderAddOutput(op, "sums: float");
  TF_OpDefinitionBuilderAddAttr(op, "T: {half, float, quantizedtype} = DT_FLOAT");
  TF_OpDefinitionBuilderAddAttr(op, "scale: float = 2.5");
  TF_OpDefinitionBuilderAddAttr(op, "shifts: list(int) >= 1 = [1, 2]");
  TF_OpDefinitionBuilderAddAttr(op, "mode: {'a', \"b\"} = 'a'");
  TF_OpDefinitionBuilderAddAttr(op, "hint: shape = { dim { size: 3 } }");
  TF_OpDefinitionBuilderSetShapeInferenceFunction(op, ScaleRowsShape);
  TF_RegisterOpDefinition(op, status);

  op = TF_NewOpDefinitionBuilder("NumberCalls");
  TF_OpDefinitionBuilderAddInput(op, "text: string");
  TF_OpDefinitionBuilderAddOutput(op, "numbered: string");
  TF_OpDefinitionBuilderSetIsStateful(op, true);
  TF_OpDefinitionBuilderSetShapeInferenceFunction(op, TF_ShapeInferenceContextSetUnknownShape);
  TF_RegisterOpDefinition(op, status);
}

}  // namespace

void TF_InitKernel() {
  Status s;
  // This kernel comes before its op, and the next one after.
  TF_KernelBuilder* kernel =
      TF_NewKernelBuilder("ScaleRows", "CPU", CreateScaling, ScaleRows,
                          [](void* scaling) { delete static_cast<Scaling*>(scaling); });
  TF_KernelBuilder_TypeConstraint(kernel, "T", TF_FLOAT, s.status);
  TF_RegisterKernelBuilder("ScaleRows", kernel, s.status);
  DefineOps(s.status);
  kernel = TF_NewKernelBuilder(
      "NumberCalls", "CPU", [](TF_OpKernelConstruction*) -> void* { return new int(0); },
      NumberCalls, [](void* calls) { delete static_cast<int*>(calls); });
  TF_RegisterKernelBuilder("NumberCalls", kernel, s.status);
}

// TensorFlow's TF_LoadLibrary runs only static initialisers.
#ifndef WITHOUT_INITIALISER
[[maybe_unused]] static const bool kIsRegistered = (TF_InitKernel(), true);
#endif
