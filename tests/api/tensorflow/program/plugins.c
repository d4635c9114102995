// Uses the ops of ../plugin.cc.
#include "support.h"

void Plugins(void) {
  TF_LoadLibrary("./absent.so", status);
  ShowCode("no library");
  TF_Library* library = TF_LoadLibrary(plugin, status);
  CHECK();
  printf("lists its ops: %d\n", TF_GetOpList(library).length > 0);
  TF_DeleteLibraryHandle(library);

  TF_Graph* graph = TF_NewGraph();
  TF_Session* session = Open(graph);
  const TF_Output x = Placeholder(graph, "x", TF_FLOAT, DIMS(-1, 2));
  const TF_Output plain =
      Op(graph, "ScaleRows", "plain", OUTPUTS(Op(graph, "Neg", "neg", OUTPUTS(x))));
  ShowShape(graph, plain);
  ShowShape(graph, (TF_Output){plain.oper, 1});
  for (int i = 0; i < 2; ++i)
    Run(session, (TF_Output){plain.oper, i}, x, Numbers(TF_FLOAT, FLOATS(1, 2, 3, 4), DIMS(2, 2)));
  TF_OperationDescription* description = Describe(graph, "ScaleRows", "set", OUTPUTS(x));
  TF_SetAttrFloat(description, "scale", 10);
  TF_SetAttrIntList(description, "shifts", DIMS(7));
  Run(session, Finish(description), x, Numbers(TF_FLOAT, FLOATS(1, 2), DIMS(1, 2)));
  description = Describe(graph, "ScaleRows", "zero", OUTPUTS(x));
  TF_SetAttrFloat(description, "scale", 0);
  const TF_Output refused = Finish(description);
  TF_FinishOperation(
      Describe(graph, "ScaleRows", "vector", OUTPUTS(Placeholder(graph, "v", TF_FLOAT, DIMS(2)))),
      status);
  ShowCode("wrong rank");

  const TF_Output text = Placeholder(graph, "text", TF_STRING, DIMS(1));
  const TF_Output numbered = Op(graph, "NumberCalls", "numbered", OUTPUTS(text));
  Run(session, numbered, text, String("a text too long to be small"));
  Run(session, Op(graph, "Identity", "again", OUTPUTS(numbered)), text, String("b"));
  Run(session, numbered, text, String(""));
  Run(session, refused, x, Numbers(TF_FLOAT, FLOATS(1, 2), DIMS(1, 2)));
  Close(session);
  TF_DeleteGraph(graph);
}
