#ifndef THAW_GRAPH_PASSES_FREEZE_VARIABLES_H_
#define THAW_GRAPH_PASSES_FREEZE_VARIABLES_H_

#include <cstdint>
#include <set>
#include <vector>

#include "core/session_state.h"
#include "core/variable.h"
#include "graph/graph.h"

namespace thaw::impl {

// A graph that was compiled with this variable as a constant is right only at this version.
struct FrozenVariable {
  bool is_current() const { return variable->version() == version; }

  const Variable* variable;  // The session keeps it alive.
  uint64_t version;
};

// Replaces each read of a variable that the graph never writes, other than those in
// `excluded`, by its present value. Handles must have been folded to constants.
std::vector<FrozenVariable> FreezeVariables(Graph& graph, SessionState& state,
                                            const std::set<const Variable*>& excluded);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_FREEZE_VARIABLES_H_
