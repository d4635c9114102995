// Turns the variables of a file's graph into constants.
#ifndef THAW_RUNTIME_EXPORT_FREEZE_H_
#define THAW_RUNTIME_EXPORT_FREEZE_H_

#include <map>
#include <string>

#include "core/registry.h"
#include "core/variable.h"
#include "graph/model.h"

namespace thaw::impl {

using VariablesByNode = std::map<std::string, const Variable*>;
// For each variable that has to stay one, a node that needs this: "node 'a' (AssignAdd)".
using KeptVariables = std::map<const Variable*, std::string>;

// Every edge that carried a variable's handle carries its value afterwards, also through loops,
// branches and calls, whose functions get copies with other signatures. A variable stays where a
// node may write it, or where an edge may carry either its handle or another.
StatusOr<KeptVariables> FreezeGraph(GraphDef& graph, const Registry& registry,
                                    const VariablesByNode& variables);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_EXPORT_FREEZE_H_
