// The C calls around api/tensorflow/import.h.
#include "api/tensorflow/entry_points.h"
#include "api/tensorflow/import.h"

namespace {

template <typename T>
void Show(std::vector<T>& items, int* count, T** first) {
  if (count != nullptr) *count = static_cast<int>(items.size());
  if (first != nullptr) *first = items.data();
}

TF_ImportGraphDefResults ImportBytes(TF_Graph* graph, const TF_Buffer* graph_def,
                                     const TF_ImportGraphDefOptions* options) {
  const GraphDef source = DecodeGraph(Bytes(graph_def));
  return Locked(graph, [&](GraphState& state) {
    return Import(state, source, options ? *options : TF_ImportGraphDefOptions());
  });
}

}  // namespace

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions(void) { return new TF_ImportGraphDefOptions; }
void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options) { delete options; }

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix) {
  if (options && prefix) options->prefix = prefix;
}

void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* options,
                                              const char* device) {
  if (options && device) options->default_device = device;
}

void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions* options,
                                              unsigned char enable) {
  if (options) options->uniquifies_names = enable != 0;
}

void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions* options,
                                               unsigned char enable) {
  if (options) options->uniquifies_prefix = enable != 0;
}

void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* options, const char* name,
                                             int index, TF_Output replacement) {
  if (options) options->input_map[{name ? name : "", index}] = replacement;
}

void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions* options,
                                                    const char* name, TF_Operation* replacement) {
  constexpr int kPort = TF_ImportGraphDefOptions::kControlPort;
  TF_ImportGraphDefOptionsAddInputMapping(options, name, kPort, {replacement, kPort});
}

void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions* options,
                                                  TF_Operation* operation) {
  if (options) options->controls.push_back(operation);
}

void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* options, const char* name,
                                             int index) {
  if (options) options->returned_outputs.emplace_back(name ? name : "", index);
}

int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* options) {
  return options ? options->returned_outputs.size() : 0;
}

void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions* options,
                                                const char* name) {
  if (options) options->returned_operations.emplace_back(name ? name : "");
}

int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions* options) {
  return options ? options->returned_operations.size() : 0;
}

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                            const TF_ImportGraphDefOptions* options, TF_Status* status) {
  Report(status, [&] { ImportBytes(graph, graph_def, options); });
}

void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def,
                                             const TF_ImportGraphDefOptions* options,
                                             TF_Output* outputs, int count, TF_Status* status) {
  Report(status, [&] {
    const int asked = TF_ImportGraphDefOptionsNumReturnOutputs(options);
    Require(count == asked, "the options ask for ", Count(asked, "output"), ", not ", count);
    const auto places = Items(outputs, count, "outputs");
    std::ranges::copy(ImportBytes(graph, graph_def, options).outputs, places.begin());
  });
}

TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults(TF_Graph* graph,
                                                            const TF_Buffer* graph_def,
                                                            const TF_ImportGraphDefOptions* options,
                                                            TF_Status* status) {
  return Checked(
      status, [&] { return new TF_ImportGraphDefResults(ImportBytes(graph, graph_def, options)); });
}

void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results) { delete results; }

void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults* results, int* count,
                                           TF_Output** outputs) {
  if (results) Show(results->outputs, count, outputs);
}

void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults* results, int* count,
                                              TF_Operation*** operations) {
  if (results) Show(results->operations, count, operations);
}

void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults* results,
                                                        int* count, const char*** names,
                                                        int** indexes) {
  if (results == nullptr) return;
  Show(results->missing_name_pointers, count, names);
  Show(results->missing_ports, count, indexes);
}
