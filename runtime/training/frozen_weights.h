// Tells the weights of a frozen graph from its other constants.
#ifndef THAW_RUNTIME_TRAINING_FROZEN_WEIGHTS_H_
#define THAW_RUNTIME_TRAINING_FROZEN_WEIGHTS_H_

#include <vector>

#include "runtime/restore_nodes.h"

namespace thaw::impl {

// The float constants among `needed`, other than scalars and batch norm's statistics. Where some
// still show that they were variables, only those.
std::vector<const NodeDef*> FrozenWeights(const NodeLookup& nodes,
                                          const std::vector<const NodeDef*>& needed);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_FROZEN_WEIGHTS_H_
