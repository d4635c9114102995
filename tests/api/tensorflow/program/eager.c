#include "support.h"

TF_Function* Polynomial(void);

static TFE_Context* context;
static TFE_TensorHandle* handles[64];  // All are deleted at the end.
static int handle_count;

static TFE_TensorHandle* Handle(TF_Tensor* tensor) {
  handles[handle_count] = TFE_NewTensorHandle(tensor, status);
  TF_DeleteTensor(tensor);
  return handles[handle_count++];
}

static TFE_Op* Start(const char* name, TFE_TensorHandle* first, TFE_TensorHandle* second) {
  TFE_Op* op = TFE_NewOp(context, name, status);
  CHECK();
  if (first) TFE_OpAddInput(op, first, status);
  if (second) TFE_OpAddInput(op, second, status);
  return op;
}

// Null for an error or no result.
static TFE_TensorHandle* Execute(TFE_Op* op) {
  int count = 1;
  TFE_Execute(op, &handles[handle_count], &count, status);
  TFE_DeleteOp(op);
  return TF_GetCode(status) == TF_OK && count == 1 ? handles[handle_count++] : NULL;
}

static void Show(const char* label, TFE_TensorHandle* handle) {
  if (handle) {
    ShowTensor(label, TFE_TensorHandleResolve(handle, status));
  } else {
    ShowCode(label);
  }
}

static TFE_TensorHandle* NewVariable(TFE_TensorHandle* value) {
  const char* anonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  TFE_Op* op = Start("VarHandleOp", NULL, NULL);
  TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
  TFE_OpSetAttrShape(op, "shape", DIMS(1, 2), status);
  TFE_OpSetAttrString(op, "shared_name", anonymous, strlen(anonymous));
  TFE_TensorHandle* variable = Execute(op);
  Execute(Start("AssignVariableOp", variable, value));
  CHECK();
  return variable;
}

static void ShowVariable(TFE_TensorHandle* variable) {
  TFE_Op* op = Start("ReadVariableOp", variable, NULL);
  TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
  Show("variable", Execute(op));
}

void Eager(void) {
  TFE_ContextOptions* options = TFE_NewContextOptions();
  context = TFE_NewContext(options, status);
  TFE_DeleteContextOptions(options);
  TFE_TensorHandle* a = Handle(Numbers(TF_FLOAT, FLOATS(1, 2), DIMS(1, 2)));
  TFE_TensorHandle* zero = Handle(Numbers(TF_INT32, (int[]){0}, SCALAR));
  printf("%d axes, last %d, on %s\n", TFE_TensorHandleNumDims(a, status),
         (int)TFE_TensorHandleDim(a, 1, status), TFE_TensorHandleDeviceName(a, status));
  Show("neg", Execute(Start("Neg", a, NULL)));
  for (int i = 0; i < 2; ++i) {
    TFE_Op* product = Start("MatMul", a, a);
    TFE_OpSetAttrBool(product, i ? "transpose_a" : "transpose_b", 1);
    Show("product", Execute(product));
  }
  TFE_Op* op = Start("ConcatV2", NULL, NULL);
  TFE_OpAddInputList(op, (TFE_TensorHandle*[]){a, a}, 2, status);
  TFE_OpAddInput(op, zero, status);
  printf("list of %d\n", TFE_OpGetInputLength(op, "values", status));
  Show("concat", Execute(op));
  Show("shapes", Execute(Start("MatMul", a, a)));
  Show("dtypes", Execute(Start("AddV2", a, zero)));
  TFE_NewOp(context, "Absent", status);
  ShowCode("unknown op");

  TFE_TensorHandle *first = NewVariable(a), *second = NewVariable(a);
  Execute(Start("AssignAddVariableOp", first, a));
  ShowVariable(first);
  ShowVariable(second);
  Show("input", a);

  TF_Function* function = Polynomial();
  TFE_ContextAddFunction(context, function, status);
  TF_DeleteFunction(function);
  for (int i = 0; i < 2; ++i) Show("function", Execute(Start("polynomial", a, NULL)));

  TF_Tensor* path = String("grey.jpg");
  TF_SetShape(path, SCALAR);
  op = Start("DecodeJpeg", Execute(Start("ReadFile", Handle(path), NULL)), NULL);
  TFE_OpSetAttrInt(op, "channels", 1);
  Show("image", Execute(op));

  while (handle_count > 0) TFE_DeleteTensorHandle(handles[--handle_count]);
  TFE_DeleteContext(context);
}
