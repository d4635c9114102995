// Ops that exports contain but that cannot exist outside TensorFlow.
#ifndef THAW_GRAPH_FOREIGN_OPS_H_
#define THAW_GRAPH_FOREIGN_OPS_H_

#include <string_view>

namespace thaw::impl {

// What such an op is, to follow its name: "calls a Python function ...". Empty for any other.
std::string_view DescribeForeignOp(std::string_view op);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_FOREIGN_OPS_H_
