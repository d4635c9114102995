// What can be said of a model without running it.
#ifndef THAW_TOOLS_SURVEY_H_
#define THAW_TOOLS_SURVEY_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/registry.h"
#include "graph/model.h"

namespace thaw::impl {

// The placeholders, apart from those of the saver and of assets.
std::vector<const NodeDef*> LikelyInputs(const Model& model);

// A guess: the tensors that nothing reads or that are named "output", less what saving,
// training and loops leave over.
std::vector<std::string> LikelyOutputs(const Model& model, const Registry& registry);

// How many nodes have each op, in the graph and in its functions. Calls by name are left out.
std::map<std::string, int64_t> CountOps(const GraphDef& graph);

struct WeightSize {
  void Add(DType dtype, const Shape& shape);

  int64_t tensors = 0;
  int64_t elements = 0;
  int64_t bytes = 0;
};

// Of numbers only, here and below.
WeightSize SizeOfConstants(const GraphDef& graph);
// From a SavedModel's checkpoint; otherwise as the graph declares them.
StatusOr<WeightSize> SizeOfVariables(const Model& model);

}  // namespace thaw::impl

#endif  // THAW_TOOLS_SURVEY_H_
