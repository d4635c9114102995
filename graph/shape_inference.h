// What can be known of a graph's tensors without running it.
#ifndef THAW_GRAPH_SHAPE_INFERENCE_H_
#define THAW_GRAPH_SHAPE_INFERENCE_H_

#include <span>
#include <string>
#include <vector>

#include "core/registry.h"
#include "graph/model.h"

namespace thaw::impl {

struct TensorType {
  DType dtype = DType::kInvalid;  // Where not even that is known.
  PartialShape shape;
};

// One answer for each of `tensors`. Unknown ops and broken nodes only make it less precise.
std::vector<TensorType> InferTypes(const GraphDef& graph, const Registry& registry,
                                   std::span<const std::string> tensors);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_SHAPE_INFERENCE_H_
