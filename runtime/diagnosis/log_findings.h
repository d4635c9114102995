// What a TensorFlow log says of the runtime that wrote it, and what its messages mean.
#ifndef THAW_RUNTIME_DIAGNOSIS_LOG_FINDINGS_H_
#define THAW_RUNTIME_DIAGNOSIS_LOG_FINDINGS_H_

#include <vector>

#include "graph/model.h"
#include "runtime/diagnosis/target.h"
#include "runtime/diagnosis/tensorflow_log.h"

namespace thaw::impl {

// Fills in the op of each node that a message only names.
void CompleteFromModel(std::vector<LoggedError>& errors, const GraphDef& graph);

// A partial one, which speaks of the ops in the messages.
Target TargetOfLog(const std::vector<LoggedError>& errors);

// From the messages alone.
std::vector<Finding> ExplainLog(const std::vector<LoggedError>& errors, const Target& target,
                                const Registry& registry);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_DIAGNOSIS_LOG_FINDINGS_H_
