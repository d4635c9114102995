// Ops that exports contain but that cannot exist outside TensorFlow.
#ifndef THAW_GRAPH_FOREIGN_OPS_H_
#define THAW_GRAPH_FOREIGN_OPS_H_

#include <string>
#include <string_view>

#include "core/registry.h"

namespace thaw::impl {

// What such an op is, to follow its name: "calls a Python function ...". Empty for any other.
std::string_view DescribeForeignOp(std::string_view op);

// A sentence on an op that `registry` lacks: what it is, or which names are near. It may be empty.
std::string ExplainUnknownOp(std::string_view op, const Registry& registry);

inline constexpr std::string_view kLeftOutOfBuild =
    "thaw has that op, but it is left out of this build.";

}  // namespace thaw::impl

#endif  // THAW_GRAPH_FOREIGN_OPS_H_
