#ifndef THAW_GRAPH_AUTODIFF_EXPAND_H_
#define THAW_GRAPH_AUTODIFF_EXPAND_H_

#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/model.h"

namespace thaw::impl {

// What expanding one `ThawGradient` node found.
struct GradientFindings {
  struct OfX {
    DType dtype = DType::kInvalid;  // Invalid where no gradient flows.
    bool is_sparse = false;
  };

  std::vector<OfX> xs;
  std::vector<std::string> path;  // The nodes of the main graph that it flows through.
};

// Replaces each `ThawGradient` of a structured graph by the nodes that compute it, and removes
// the marks of declared gradients. Returns the findings for the last one.
StatusOr<GradientFindings> ExpandGradients(Graph& graph, const GraphDef& library);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_AUTODIFF_EXPAND_H_
