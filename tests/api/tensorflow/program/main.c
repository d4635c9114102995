// `program FORMATS PLUGIN PART...` prints what those parts of the C API do.
#include "support.h"

TF_Status* status;
const char* formats;
const char* plugin;

void Tensors(void), Building(void), Attributes(void), Importing(void), Sessions(void),
    SavedModels(void), Gradients(void), Functions(void), Loops(void), Eager(void), Plugins(void),
    Limits(void), Files(void), Gpus(void);

int main(int argc, char** argv) {
  const struct {
    const char* name;
    void (*run)(void);
  } parts[] = {{"tensors", Tensors},       {"building", Building},
               {"attributes", Attributes}, {"importing", Importing},
               {"sessions", Sessions},     {"saved_models", SavedModels},
               {"gradients", Gradients},   {"functions", Functions},
               {"loops", Loops},           {"eager", Eager},
               {"plugins", Plugins},       {"limits", Limits},
               {"files", Files},           {"gpus", Gpus}};
  if (argc < 4) return 2;
  formats = argv[1];
  plugin = argv[2];
  status = TF_NewStatus();
  for (int i = 3; i < argc; ++i) {
    for (size_t part = 0; part < sizeof parts / sizeof *parts; ++part) {
      if (strcmp(argv[i], parts[part].name) != 0) continue;
      printf("== %s\n", argv[i]);
      parts[part].run();
    }
  }
  TF_DeleteStatus(status);
  return 0;
}
