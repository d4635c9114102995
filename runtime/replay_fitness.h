#ifndef THAW_RUNTIME_REPLAY_FITNESS_H_
#define THAW_RUNTIME_REPLAY_FITNESS_H_

#include <optional>
#include <vector>

#include "core/variable.h"
#include "runtime/plan.h"

namespace thaw::impl {

// All that the work of a plan depends on, apart from its constants.
struct ReplayInputs {
  Device* gpu = nullptr;
  // By feed. Of these, the host sees only the shape; of the others also the value.
  std::vector<bool> is_only_uploaded;
  std::vector<Variable*> variables;
};

// Nothing where the work depends on more, has effects on the host, or is not on one GPU.
std::optional<ReplayInputs> FindReplayInputs(const Plan& plan);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_REPLAY_FITNESS_H_
