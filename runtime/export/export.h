// From a model and its weights to one frozen GraphDef: `thaw export`.
#ifndef THAW_RUNTIME_EXPORT_EXPORT_H_
#define THAW_RUNTIME_EXPORT_EXPORT_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/session.h"

namespace thaw::impl {

struct ExportOptions {
  std::string out;
  std::string checkpoint;  // Empty for a SavedModel's own weights, or the initial ones.
  std::vector<std::string> fetches;
  std::vector<std::string> feeds;        // Each becomes a placeholder.
  const Signature* signature = nullptr;  // Adds its inputs and outputs, by their keys.
  SessionOptions session;
};

struct ExportResult {
  // The tensors of the new graph, by the names or keys that asked for them. Any other placeholder
  // goes by its own name.
  std::map<std::string, std::string> inputs;
  std::map<std::string, std::string> outputs;
  // The op that each session has to run first. Empty where the graph holds no state.
  std::string initializer;
  int nodes = 0;
  std::vector<std::string> warnings;
};

// Its own file, an asset or a part of its checkpoint, under any name.
bool IsFileOfModel(const std::string& path, const Model& model);

// Never throws.
StatusOr<ExportResult> ExportGraph(std::shared_ptr<const Model> model,
                                   std::shared_ptr<const Registry> registry,
                                   const ExportOptions& options);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_EXPORT_EXPORT_H_
