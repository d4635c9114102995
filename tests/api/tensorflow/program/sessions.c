#include "support.h"

static TF_Session* OpenWith(TF_Graph* graph, const char* config, size_t length) {
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_SetConfig(options, config, length, status);
  TF_Session* session = TF_GetCode(status) == TF_OK ? TF_NewSession(graph, options, status) : NULL;
  TF_DeleteSessionOptions(options);
  return session;
}

static void ShowDevices(TF_Session* session) {
  TF_DeviceList* devices = TF_SessionListDevices(session, status);
  for (int i = 0; i < TF_DeviceListCount(devices); ++i) {
    printf("%s %s", TF_DeviceListType(devices, i, status), TF_DeviceListName(devices, i, status));
    printf(i > 0 ? " %d MiB\n" : "\n", (int)(TF_DeviceListMemoryBytes(devices, i, status) >> 20));
  }
  TF_DeleteDeviceList(devices);
}

static TF_Output Variable(TF_Graph* graph, const char* op, const char* name) {
  TF_OperationDescription* description = TF_NewOperation(graph, op, name);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", DIMS(2));
  TF_SetAttrString(description, "shared_name", name, strlen(name));
  return Finish(description);
}

void Sessions(void) {
  TF_Graph* graph = TF_NewGraph();
  TF_Session* session = Open(graph);
  const TF_Output x = Placeholder(graph, "x", TF_FLOAT, DIMS(2));
  const TF_Output v = Variable(graph, "VariableV2", "v");
  ShowShape(graph, v);
  Fetch(session, Op(graph, "Neg", "unfed", OUTPUTS(x)));
  Fetch(session, Op(graph, "Neg", "uninitialised", OUTPUTS(v)));
  Run(session, Op(graph, "Assign", "set", OUTPUTS(v, x)), x,
      Numbers(TF_FLOAT, FLOATS(1, 2), DIMS(2)));
  const TF_Output add = Op(graph, "AssignAdd", "add", OUTPUTS(v, x));
  for (int i = 0; i < 2; ++i) Run(session, add, x, Numbers(TF_FLOAT, FLOATS(10, 20), DIMS(2)));
  Run(session, add, x, Numbers(TF_INT32, (int[]){1, 2}, DIMS(2)));

  const TF_Output handle = Variable(graph, "VarHandleOp", "r");
  RunTarget(session, Op(graph, "AssignVariableOp", "copy", OUTPUTS(handle, v)));
  TF_OperationDescription* description = Describe(graph, "ReadVariableOp", "read", OUTPUTS(handle));
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  const TF_Output read = Finish(description);
  ShowShape(graph, handle);
  ShowShape(graph, read);
  const TF_Output text = Placeholder(graph, "text", TF_STRING, DIMS(1));
  Run(session, Op(graph, "Add", "doubled", OUTPUTS(text, text)), text, String("thirteen char"));
  TF_DeleteGraph(graph);  // The session keeps it.
  Fetch(session, read);
  TF_CloseSession(session, status);
  Fetch(session, read);
  TF_DeleteSession(session, status);

  graph = TF_NewGraph();
  description = Describe(graph, "Neg", "pinned",
                         OUTPUTS(Const(graph, "c", Numbers(TF_FLOAT, FLOATS(4), SCALAR))));
  TF_SetDevice(description, "/device:GPU:0");
  const TF_Output pinned = Finish(description);
  // device_count {GPU: 0}, one thread, and last allow_soft_placement.
  const char config[] = "\x0a\x07\x0a\x03GPU\x10\x00\x10\x01\x38\x01";
  for (int cut = 3; cut > 0; cut -= 2) {
    session = OpenWith(graph, config, sizeof config - cut);
    ShowDevices(session);
    Fetch(session, pinned);
    Close(session);
  }
  OpenWith(graph, "\xff", 1);
  ShowCode("bad config");
  TF_DeleteGraph(graph);
}

// With THAW_GPUS=sim:3.
void Gpus(void) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output x = Placeholder(graph, "x", TF_FLOAT, SCALAR);
  TF_OperationDescription* description = Describe(graph, "Neg", "pinned", OUTPUTS(x));
  TF_SetDevice(description, "/device:GPU:1");
  const TF_Output pinned = Finish(description);
  // gpu_options {per_process_gpu_memory_fraction: 0.25, visible_device_list: "0,1"}
  const char config[] =
      "\x32\x0e\x09\0\0\0\0\0\0\xd0\x3f\x2a\x03"
      "0,1";
  TF_Session* session = OpenWith(graph, config, sizeof config - 1);
  CHECK();
  ShowDevices(session);
  Run(session, pinned, x, Numbers(TF_FLOAT, FLOATS(4), SCALAR));
  Close(session);
  OpenWith(graph,
           "\x32\x03\x2a\x01"
           "2",
           5);
  ShowCode("only the third");
  TF_DeleteGraph(graph);
}

static TF_Session* Load(const char* name, const char* tag, TF_Graph* graph, TF_Buffer* meta_graph) {
  char folder[4096];
  snprintf(folder, sizeof folder, "%s/%s", formats, name);
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_Session* session =
      TF_LoadSessionFromSavedModel(options, NULL, folder, &tag, 1, graph, meta_graph, status);
  TF_DeleteSessionOptions(options);
  return session;
}

void SavedModels(void) {
  TF_Graph* graph = TF_NewGraph();
  Load("absent", "serve", graph, NULL);
  ShowCode("no folder");
  Load("tf2", "absent", graph, NULL);
  ShowCode("no such tag");
  TF_Buffer* meta_graph = TF_NewBuffer();
  TF_Session* session = Load("tf2", "serve", graph, meta_graph);
  CHECK();
  printf("MetaGraphDef of %zu bytes\n", meta_graph->length);
  TF_DeleteBuffer(meta_graph);
  const TF_Output x = Named(graph, "serving_default_x"),
                  y = Named(graph, "StatefulPartitionedCall_1");
  ShowShape(graph, x);
  ShowShape(graph, y);
  Run(session, y, x, Numbers(TF_FLOAT, FLOATS(1, 2), DIMS(2)));
  Run(session, Op(graph, "Neg", "grown", OUTPUTS(y)), x, Numbers(TF_FLOAT, FLOATS(3), DIMS(1)));
  Close(session);
  TF_DeleteGraph(graph);

  graph = TF_NewGraph();
  session = Load("tf1", "serve", graph, NULL);
  CHECK();
  Run(session, Named(graph, "y"), Named(graph, "x"), Numbers(TF_FLOAT, FLOATS(2), DIMS(1)));
  Run(session, Named(graph, "index"), Named(graph, "word"), String("two"));
  Close(session);
  TF_DeleteGraph(graph);
}

void Gradients(void) {
  TF_Graph* graph = TF_NewGraph();
  TF_Output xs[] = {Const(graph, "a", Numbers(TF_FLOAT, FLOATS(1, 2), DIMS(1, 2))),
                    Const(graph, "b", Numbers(TF_FLOAT, FLOATS(3, 4, 5, 6), DIMS(2, 2)))};
  TF_Output y = Op(graph, "Square", "y", OUTPUTS(Op(graph, "MatMul", "ab", xs, 2)));
  TF_Output seed = Const(graph, "seed", Numbers(TF_FLOAT, FLOATS(1, -2), DIMS(1, 2)));
  TF_Session* session = Open(graph);
  TF_Output gradients[2];
  for (int seeded = 0; seeded < 2; ++seeded) {
    TF_AddGradients(graph, &y, 1, xs, 2, seeded ? &seed : NULL, status, gradients);
    CHECK();
    for (int i = 0; i < 2; ++i) Fetch(session, gradients[i]);
  }
  printf("under %.12s\n", TF_OperationName(gradients[0].oper));
  TF_Output second;
  TF_AddGradientsWithPrefix(graph, "second", gradients, 1, xs, 1, NULL, status, &second);
  CHECK();
  Fetch(session, second);
  TF_AddGradientsWithPrefix(graph, "second", &y, 1, xs, 1, NULL, status, &second);
  ShowCode("prefix in use");
  TF_AddGradients(graph, &y, 1, &seed, 1, NULL, status, &second);
  ShowCode("unconnected");
  Close(session);
  TF_DeleteGraph(graph);
}

// x * x + x
TF_Function* Polynomial(void) {
  TF_Graph* body = TF_NewGraph();
  const TF_Output x = Placeholder(body, "X", TF_FLOAT, NULL, -1);
  const TF_Output y = Op(body, "Add", "y", OUTPUTS(Op(body, "Square", "x", OUTPUTS(x)), x));
  TF_Function* function =
      TF_GraphToFunction(body, "polynomial", 0, -1, NULL, 1, &x, 1, &y, NULL, NULL, "", status);
  CHECK();
  TF_DeleteGraph(body);
  return function;
}

void Functions(void) {
  TF_Function* function = Polynomial();
  TF_Buffer* bytes = TF_NewBuffer();
  TF_FunctionToFunctionDef(function, bytes, status);
  TF_DeleteFunction(function);
  function = TF_FunctionImportFunctionDef(bytes->data, bytes->length, status);
  TF_DeleteBuffer(bytes);
  TF_Graph* graph = TF_NewGraph();
  for (int i = 0; i < 2; ++i) TF_GraphCopyFunction(graph, function, NULL, status);
  CHECK();
  printf("%d function %s\n", TF_GraphNumFunctions(graph), TF_FunctionName(function));
  const TF_Output x = Placeholder(graph, "x", TF_FLOAT, SCALAR);
  const TF_Output call = Op(graph, TF_FunctionName(function), "call", OUTPUTS(x));
  TF_DeleteFunction(function);
  TF_Session* session = Open(graph);
  Run(session, call, x, Numbers(TF_FLOAT, FLOATS(3), SCALAR));
  Close(session);
  TF_DeleteGraph(graph);
}

void Loops(void) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output x = Placeholder(graph, "x", TF_FLOAT, SCALAR);
  TF_Output starts[] = {x, Const(graph, "limit", Numbers(TF_FLOAT, FLOATS(100), SCALAR))}, ends[2];
  TF_WhileParams loop = TF_NewWhile(graph, starts, 2, status);
  CHECK();
  loop.cond_output = Op(loop.cond_graph, "Less", "less", loop.cond_inputs, 2);
  loop.body_outputs[0] = Op(loop.body_graph, "Square", "square", loop.body_inputs, 1);
  loop.body_outputs[1] = loop.body_inputs[1];
  loop.name = "squaring";
  TF_FinishWhile(&loop, status, ends);
  CHECK();
  TF_Session* session = Open(graph);
  Run(session, ends[0], x, Numbers(TF_FLOAT, FLOATS(3), SCALAR));

  // Squaring 1 never ends. Both messages ask for a timeout of 50 ms.
  TF_Tensor *one = Numbers(TF_FLOAT, FLOATS(1), SCALAR), *result;
  const TF_Buffer run_options = {"\x10\x32", 2, NULL};
  TF_SessionRun(session, &run_options, &x, &one, 1, ends, &result, 1, NULL, 0, NULL, status);
  ShowCode("timeout of a run");
  Close(session);
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_SetConfig(options, "\x58\x32", 2, status);
  session = TF_NewSession(graph, options, status);
  TF_DeleteSessionOptions(options);
  Run(session, ends[0], x, one);
  Close(session);
  TF_DeleteGraph(graph);
}
