// What the subcommands of `thaw checkpoint` print.
#ifndef THAW_TOOLS_CHECKPOINT_REPORT_H_
#define THAW_TOOLS_CHECKPOINT_REPORT_H_

#include "runtime/conversion/plan.h"

namespace thaw::impl {

void PrintCheckpointList(const Checkpoint& checkpoint, bool as_json);
// Returns whether the graph restores the checkpoint as it is, and uses all its weights.
bool PrintCheckpointDiff(const ConversionPlan& plan, bool as_json);
// The mapping, and what was read and assumed for it.
void PrintConversion(const ConversionPlan& plan);

}  // namespace thaw::impl

#endif  // THAW_TOOLS_CHECKPOINT_REPORT_H_
