// What can be known of a graph's tensors without running it.
#ifndef THAW_GRAPH_SHAPE_INFERENCE_H_
#define THAW_GRAPH_SHAPE_INFERENCE_H_

#include <span>
#include <string>
#include <vector>

#include "core/registry.h"
#include "core/shape_context.h"
#include "graph/graph.h"
#include "graph/model.h"

namespace thaw::impl {

struct GraphFacts {
  TensorFacts Of(const Value& value) const;

  // Both by node id.
  std::vector<std::vector<TensorFacts>> outputs;
  std::vector<Status> conflicts;  // Why the node cannot take inputs of the shapes that it gets.
};

// For a graph as Extract gives it.
GraphFacts InferFacts(const Graph& graph);

struct TensorType {
  DType dtype = DType::kInvalid;  // Where not even that is known.
  PartialShape shape;
};

// One answer for each of `tensors`. Unknown ops and broken nodes only make it less precise.
std::vector<TensorType> InferTypes(const GraphDef& graph, const Registry& registry,
                                   std::span<const std::string> tensors);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_SHAPE_INFERENCE_H_
