// Made-up inputs, for runs whose results do not matter.
#ifndef THAW_TOOLS_RANDOM_FEEDS_H_
#define THAW_TOOLS_RANDOM_FEEDS_H_

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/registry.h"
#include "graph/model.h"
#include "graph/request.h"

namespace thaw::impl {

using NamedShape = std::pair<std::string, Shape>;

// "x=2,3", or "x=" for a scalar.
StatusOr<NamedShape> ParseNamedShape(std::string_view flag);

// Reals from 0 to 1, where most functions are defined. Integers are 0 or 1, as they may be indices.
StatusOr<Tensor> RandomFeed(DType dtype, const Shape& shape);

// The numeric placeholders that `request` needs and does not feed, if their shapes are complete.
std::vector<NamedShape> UnfedInputsOfKnownShape(const Model& model, const Registry& registry,
                                                const Request& request);

}  // namespace thaw::impl

#endif  // THAW_TOOLS_RANDOM_FEEDS_H_
