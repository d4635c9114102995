#ifndef THAW_GRAPH_AUTODIFF_OP_GRADIENT_H_
#define THAW_GRAPH_AUTODIFF_OP_GRADIENT_H_

#include "graph/autodiff/activity.h"
#include "graph/autodiff/cotangents.h"

namespace thaw::impl {

// Calls the gradient function of the node's op, and contributes what it sets to the inputs.
Status AddOpGradient(Node& node, const Activity& activity, Mirror& mirror, Cotangents& cotangents);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_AUTODIFF_OP_GRADIENT_H_
