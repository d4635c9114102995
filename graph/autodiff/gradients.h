#ifndef THAW_GRAPH_AUTODIFF_GRADIENTS_H_
#define THAW_GRAPH_AUTODIFF_GRADIENTS_H_

#include <optional>
#include <string>
#include <vector>

#include "core/registry.h"
#include "graph/model.h"

namespace thaw::impl {

struct GradientTensors {
  std::string values;
  // Empty for a dense gradient. Otherwise an int64 vector of the distinct rows that `values` holds.
  std::string indices;
};

enum class GradientForm { kDense, kKeepSparse };

// Adds nodes for the gradient of the sum of `ys` with respect to each of `xs`, which may be
// tensors or variables. Nothing stands for an x to which no gradient flows. On an error,
// which lists every op on the path that has no gradient, `graph` is as it was.
//
// The file's graph gains one `ThawGradient` node, which each plan expands once functions are
// inlined and both kinds of control flow have become one.
StatusOr<std::vector<std::optional<GradientTensors>>> AddGradients(
    GraphDef& graph, const Registry& registry, const std::vector<std::string>& ys,
    const std::vector<std::string>& xs, GradientForm form);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_AUTODIFF_GRADIENTS_H_
