// Cuts a file's graph down to one request, and leaves it in the form of a file.
#ifndef THAW_RUNTIME_EXPORT_PRUNE_H_
#define THAW_RUNTIME_EXPORT_PRUNE_H_

#include <map>
#include <string>

#include "core/registry.h"
#include "graph/model.h"
#include "graph/request.h"

namespace thaw::impl {

// With its port: "node:0" for "node".
std::string FullTensorName(std::string_view tensor);

struct PrunedGraph {
  // What a tensor of the original is now called, as "node:port".
  std::string NameOf(const std::string& tensor) const;

  GraphDef graph;
  std::map<std::string, std::string> placeholders;  // By the tensor that each stands for.
};

// Each feed becomes a placeholder, which keeps its name where it can. Device pins, colocations and
// the hints that freezing would make false are dropped.
StatusOr<PrunedGraph> PruneGraph(const GraphDef& source, const Registry& registry,
                                 const Request& request);

void DropUnusedFunctions(GraphDef& graph);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_EXPORT_PRUNE_H_
