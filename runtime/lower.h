#ifndef THAW_RUNTIME_LOWER_H_
#define THAW_RUNTIME_LOWER_H_

#include <memory>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "graph/placer.h"
#include "runtime/plan.h"

namespace thaw::impl {

// Turns a structured, placed graph into instructions, and prepares its kernels. The graph
// gives up its constants on the way, so that weights are never held both raw and packed,
// unless it `keeps_constants` for an observer to read.
StatusOr<Plan> Lower(Graph& graph, const std::vector<Placement>& placements,
                     std::span<const std::unique_ptr<Device>> devices, SessionState& state,
                     bool keeps_constants = false);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_LOWER_H_
