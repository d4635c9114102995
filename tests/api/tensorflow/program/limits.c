// What only thaw does: TensorFlow crashes on these arguments, and opens any file.
#include "support.h"

void Limits(void) {
  TF_Graph* graph = TF_NewGraph();
  TF_Graph* other = TF_NewGraph();
  TF_Session* session = Open(graph);
  const TF_Output x = Placeholder(graph, "x", TF_FLOAT, NULL, -1);
  const TF_Output absent = Named(graph, "absent");
  Fetch(session, absent);
  Fetch(NULL, x);
  Fetch(session, Placeholder(other, "x", TF_FLOAT, SCALAR));
  TF_Tensor* stretched = Numbers(TF_FLOAT, FLOATS(1), SCALAR);
  TF_SetShape(stretched, DIMS(1000));
  Run(session, x, x, stretched);
  Run(session, x, x, TF_AllocateTensor(TF_RESOURCE, SCALAR, 8));
  TF_FinishOperation(Describe(graph, "Neg", "a", OUTPUTS(absent)), status);
  ShowCode("null input");
  TF_FinishOperation(Describe(NULL, NULL, NULL, OUTPUTS(x)), status);
  ShowCode("null graph");
  TF_GraphImportGraphDef(graph, NULL, NULL, status);
  ShowCode("null buffer");
  printf("huge: %d\n", TF_AllocateTensor(TF_FLOAT, DIMS(1LL << 40, 1LL << 40), 8) == NULL);
  TF_SessionPRunSetup(session, NULL, 0, NULL, 0, NULL, 0, NULL, status);
  ShowCode("partial run");

  // u = Unknown(); n = Neg(u): only a run that needs `u` fails.
  const char unknown[] =
      "\x0a\x0c\x0a\x01u\x12\x07Unknown\x0a\x14\x0a\x01n\x12\x03Neg\x1a\x01u\x2a\x07\x0a\x01T\x12"
      "\x02\x30\x01";
  TF_GraphImportGraphDef(graph, &(TF_Buffer){unknown, sizeof unknown - 1, NULL}, NULL, status);
  CHECK();
  Fetch(session, Named(graph, "n"));
  Run(session, Named(graph, "n"), Named(graph, "u"), Numbers(TF_FLOAT, FLOATS(2), SCALAR));

  // A cost that grew with the graph would make this take minutes.
  TF_Output link = Placeholder(other, "start", TF_FLOAT, DIMS(-1, 3));
  for (int i = 0; i < 30000; ++i) {
    char name[16];
    snprintf(name, sizeof name, "link%d", i);
    link = Op(other, "Neg", name, OUTPUTS(link));
    TF_GraphGetTensorNumDims(other, link, status);
  }
  ShowShape(other, link);
  Close(session);
  TF_DeleteGraph(other);
  TF_DeleteGraph(graph);
}

void Files(void) {
  TF_Graph* built = TF_NewGraph();
  TF_Tensor* path = String("grey.jpg");
  TF_SetShape(path, SCALAR);
  const TF_Output read = Op(built, "ReadFile", "read", OUTPUTS(Const(built, "path", path)));
  const TF_Output image = Op(built, "DecodeJpeg", "image", OUTPUTS(read));
  TF_Buffer* bytes = TF_NewBuffer();
  TF_GraphToGraphDef(built, bytes, status);
  TF_Session* session = Open(built);
  Fetch(session, image);

  // An import must not inherit the trust in the program.
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetPrefix(options, "model");
  TF_GraphImportGraphDef(built, bytes, options, status);
  Fetch(session, Named(built, "model/image"));
  Close(session);
  session = Open(built);
  Fetch(session, Named(built, "model/image"));
  Close(session);
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteBuffer(bytes);
  TF_DeleteGraph(built);
}
