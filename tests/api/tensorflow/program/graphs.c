#include "support.h"

static void Refuse(const char* label, TF_OperationDescription* description) {
  if (TF_FinishOperation(description, status) == NULL) ShowCode(label);
}

void Building(void) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output x = Placeholder(graph, "x", TF_FLOAT, DIMS(-1, 2));
  const TF_Output w = Const(graph, "w", Numbers(TF_FLOAT, FLOATS(1, 2, 3, 4, 5, 6), DIMS(2, 3)));
  const TF_Output one = Const(graph, "one", Numbers(TF_INT32, (int[]){1}, SCALAR));
  const TF_Output y = Op(graph, "MatMul", "y", OUTPUTS(x, w));
  TF_OperationDescription* concat = TF_NewOperation(graph, "ConcatV2", "both");
  TF_AddInputList(concat, OUTPUTS(x, y));
  TF_AddInput(concat, one);
  TF_AddControlInput(concat, w.oper);
  TF_SetDevice(concat, "/device:CPU:0");
  const TF_Output both = Finish(concat);
  const TF_Output any = Placeholder(graph, "any", TF_FLOAT, NULL, -1);
  const TF_Output shape = Op(graph, "Shape", "shape", OUTPUTS(both));
  ShowShape(graph, both);
  ShowShape(graph, any);
  ShowShape(graph, Op(graph, "Reshape", "like", OUTPUTS(any, shape)));
  TF_GraphSetTensorShape(graph, y, DIMS(7, -1), status);
  ShowShape(graph, Op(graph, "Relu", "relu", OUTPUTS(y)));
  TF_GraphSetTensorShape(graph, y, DIMS(7, 4), status);
  ShowCode("contradicting shape");
  printf("list of %d\n", TF_OperationInputListLength(both.oper, "values", status));
  TF_OperationInputListLength(both.oper, "absent", status);
  ShowCode("absent argument");

  Refuse("unknown op", Describe(graph, "MatMull", "a", OUTPUTS(x, w)));
  Refuse("name in use", Describe(graph, "Neg", "y", OUTPUTS(x)));
  Refuse("too few inputs", Describe(graph, "Add", "a", OUTPUTS(x)));
  Refuse("too many inputs", Describe(graph, "Neg", "a", OUTPUTS(x, x)));
  Refuse("two dtypes", Describe(graph, "Add", "a", OUTPUTS(x, one)));
  Refuse("shapes", Describe(graph, "MatMul", "a", OUTPUTS(w, w)));
  Refuse("no attribute", Describe(graph, "Cast", "a", OUTPUTS(x)));
  Refuse("not a list", Describe(graph, "AddN", "a", OUTPUTS(x)));
  Refuse("not a reference", Describe(graph, "Assign", "a", OUTPUTS(x, x)));
  Refuse("no such output", Describe(graph, "Neg", "a", OUTPUTS({x.oper, 1})));
  ShowOperations(graph);

  TF_Buffer* op = TF_NewBuffer();
  TF_GraphGetOpDef(graph, "Absent", op, status);
  ShowCode("absent OpDef");
  TF_GraphGetOpDef(graph, "MatMul", op, status);
  TF_Buffer* kernels = TF_GetRegisteredKernelsForOp("MatMul", status);
  printf("OpDef %.6s, KernelList %d\n", (const char*)op->data + 2, kernels->length > 0);
  TF_DeleteBuffer(op);
  TF_DeleteBuffer(kernels);
  TF_DeleteGraph(graph);
}

static void ShowBytes(const char* label, TF_Buffer* buffer) {
  printf("%s:", label);
  for (size_t i = 0; i < buffer->length; ++i) printf(" %02x", ((const uint8_t*)buffer->data)[i]);
  printf("\n");
  TF_DeleteBuffer(buffer);
}

void Attributes(void) {
  TF_Graph* graph = TF_NewGraph();
  TF_Tensor* tensor = Numbers(TF_FLOAT, FLOATS(8, 9), DIMS(2));
  TF_OperationDescription* notes = TF_NewOperation(graph, "NoOp", "notes");
  TF_SetAttrString(notes, "_s", "text", 4);
  TF_SetAttrStringList(notes, "_ss", (const void*[]){"a", "bc"}, (size_t[]){1, 2}, 2);
  TF_SetAttrInt(notes, "_i", -3);
  TF_SetAttrIntList(notes, "_is", DIMS(4, 5));
  TF_SetAttrFloat(notes, "_f", 0.5);
  TF_SetAttrFloatList(notes, "_fs", FLOATS(1.5, 2.5), 2);
  TF_SetAttrBool(notes, "_b", 1);
  TF_SetAttrBoolList(notes, "_bs", (unsigned char[]){0, 1}, 2);
  TF_SetAttrType(notes, "_t", TF_HALF);
  TF_SetAttrTypeList(notes, "_ts", (TF_DataType[]){TF_BOOL, TF_STRING}, 2);
  TF_SetAttrShape(notes, "_shape", DIMS(-1, 3));
  TF_SetAttrShapeList(notes, "_shapes", (const int64_t*[]){(int64_t[]){6, 7}, NULL}, (int[]){2, -1},
                      2);
  TF_SetAttrTensorShapeProto(notes, "_proto", "\x12\x02\x08\x05", 4, status);
  TF_SetAttrValueProto(notes, "_value", "\x18\x07", 2, status);
  TF_SetAttrTensor(notes, "_tensor", tensor, status);
  TF_SetAttrTensorList(notes, "_tensors", &tensor, 1, status);
  TF_SetAttrFuncName(notes, "_func", "f", 1);
  TF_DeleteTensor(tensor);
  TF_Operation* node = Finish(notes).oper;

  printf("%d attributes\n", TF_OperationGetNumAttrs(node));
  const char* names[] = {"_s", "_ss", "_i",     "_is",     "_f",     "_fs",    "_b",   "_bs",
                         "_t", "_ts", "_shape", "_shapes", "_proto", "_value", "_func"};
  for (size_t i = 0; i < sizeof names / sizeof *names; ++i) {
    const TF_AttrMetadata facts = TF_OperationGetAttrMetadata(node, names[i], status);
    TF_Buffer* value = TF_NewBuffer();
    TF_OperationGetAttrValueProto(node, names[i], value, status);
    printf("kind %d, list %d of %d, size %d, ", facts.type, facts.is_list, (int)facts.list_size,
           (int)facts.total_size);
    ShowBytes(names[i], value);
  }

  char text[8] = "", storage[3];
  void* strings[2];
  size_t lengths[2];
  TF_OperationGetAttrString(node, "_s", text, 3, status);
  TF_OperationGetAttrStringList(node, "_ss", strings, lengths, 2, storage, 3, status);
  printf("%s %.*s\n", text, (int)lengths[1], (char*)strings[1]);
  int64_t ints[3], sizes[4], *dims[2];
  float floats[3];
  unsigned char bools[3];
  TF_DataType types[3];
  TF_OperationGetAttrInt(node, "_i", ints, status);
  TF_OperationGetAttrIntList(node, "_is", ints + 1, 2, status);
  TF_OperationGetAttrFloat(node, "_f", floats, status);
  TF_OperationGetAttrFloatList(node, "_fs", floats + 1, 2, status);
  TF_OperationGetAttrBool(node, "_b", bools, status);
  TF_OperationGetAttrBoolList(node, "_bs", bools + 1, 2, status);
  TF_OperationGetAttrType(node, "_t", types, status);
  TF_OperationGetAttrTypeList(node, "_ts", types + 1, 2, status);
  for (int i = 0; i < 3; ++i) printf("%d %g %d %d\n", (int)ints[i], floats[i], bools[i], types[i]);
  int ranks[2];
  TF_OperationGetAttrShape(node, "_shape", sizes, 2, status);
  TF_OperationGetAttrShapeList(node, "_shapes", dims, ranks, 2, sizes + 2, 2, status);
  printf("%d %d; ranks %d %d; %d\n", (int)sizes[0], (int)sizes[1], ranks[0], ranks[1],
         (int)dims[0][1]);
  TF_OperationGetAttrTensor(node, "_tensor", &tensor, status);
  ShowTensor("tensor", tensor);
  TF_OperationGetAttrTensorList(node, "_tensors", &tensor, 1, status);
  ShowTensor("tensors", tensor);
  TF_OperationGetAttrStringList(node, "_ss", strings, lengths, 2, storage, 2, status);
  ShowCode("little storage");
  TF_OperationGetAttrInt(node, "_absent", ints, status);
  ShowCode("absent int");
  TF_OperationGetAttrIntList(node, "_absent", ints, 1, status);
  ShowCode("absent list");
  TF_OperationGetAttrInt(node, "_f", ints, status);
  ShowCode("another kind");

  TF_Buffer* node_def = TF_NewBuffer();
  TF_OperationToNodeDef(
      Op(graph, "Neg", "n", OUTPUTS(Placeholder(graph, "p", TF_FLOAT, SCALAR))).oper, node_def,
      status);
  ShowBytes("NodeDef", node_def);
  TF_DeleteGraph(graph);
}

void Importing(void) {
  TF_Graph* source = TF_NewGraph();
  const TF_Output x = Placeholder(source, "x", TF_FLOAT, DIMS(-1));
  const TF_Output two = Const(source, "two", Numbers(TF_FLOAT, FLOATS(2), SCALAR));
  TF_OperationDescription* product = Describe(source, "Mul", "y", OUTPUTS(x, two));
  TF_AddControlInput(product, Op(source, "NoOp", "first", NO_INPUTS).oper);
  Finish(product);
  TF_Buffer* bytes = TF_NewBuffer();
  TF_GraphToGraphDef(source, bytes, status);
  TF_DeleteGraph(source);

  TF_Graph* graph = TF_NewGraph();
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_Buffer junk = {"\xff\xff", 2, NULL};
  TF_GraphImportGraphDef(graph, &junk, options, status);
  ShowCode("junk");
  TF_GraphImportGraphDef(graph, bytes, options, status);
  TF_GraphImportGraphDef(graph, bytes, options, status);
  ShowCode("twice");
  TF_ImportGraphDefOptionsSetUniquifyNames(options, 1);
  TF_GraphImportGraphDef(graph, bytes, options, status);
  CHECK();

  TF_ImportGraphDefOptionsSetPrefix(options, "x");
  TF_ImportGraphDefOptionsSetUniquifyPrefix(options, 1);
  TF_ImportGraphDefOptionsSetDefaultDevice(options, "/device:CPU:0");
  TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0, Named(graph, "y"));
  TF_ImportGraphDefOptionsAddInputMapping(options, "absent", 3, Named(graph, "y"));
  TF_ImportGraphDefOptionsRemapControlDependency(options, "first", Named(graph, "first_1").oper);
  TF_ImportGraphDefOptionsAddControlDependency(options, Named(graph, "first").oper);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "y", 0);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "x", 0);
  TF_ImportGraphDefOptionsAddReturnOperation(options, "x");
  TF_ImportGraphDefResults* results =
      TF_GraphImportGraphDefWithResults(graph, bytes, options, status);
  CHECK();
  int count, *indexes;
  TF_Output* outputs;
  TF_Operation** operations;
  const char** names;
  TF_ImportGraphDefResultsReturnOutputs(results, &count, &outputs);
  for (int i = 0; i < count; ++i) ShowShape(graph, outputs[i]);
  TF_ImportGraphDefResultsReturnOperations(results, &count, &operations);
  printf("%d operation %s\n", count, TF_OperationName(operations[0]));
  TF_ImportGraphDefResultsMissingUnusedInputMappings(results, &count, &names, &indexes);
  printf("%d missing %s:%d\n", count, names[0], indexes[0]);
  ShowOperations(graph);
  TF_Session* session = Open(graph);
  Run(session, outputs[0], Named(graph, "x"), Numbers(TF_FLOAT, FLOATS(1, 5), DIMS(2)));
  Close(session);

  TF_Output returned[2];
  TF_GraphImportGraphDefWithReturnOutputs(graph, bytes, options, returned, 2, status);
  ShowShape(graph, returned[0]);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "absent", 0);
  TF_GraphImportGraphDef(graph, bytes, options, status);
  ShowCode("absent result");
  printf("left nothing: %d\n", Named(graph, "x_4/y").oper == NULL);
  TF_DeleteImportGraphDefResults(results);
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteBuffer(bytes);
  TF_DeleteGraph(graph);
}
