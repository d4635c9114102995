#ifndef THAW_TOOLS_PRINT_PLACEMENT_H_
#define THAW_TOOLS_PRINT_PLACEMENT_H_

#include "runtime/placed_node.h"

namespace thaw::impl {

// A row for each device and kind of reason, the largest first.
void PrintPlacement(const PlacedNodes& nodes);

}  // namespace thaw::impl

#endif  // THAW_TOOLS_PRINT_PLACEMENT_H_
