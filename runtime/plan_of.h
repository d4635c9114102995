// For tools that look at what a session runs.
#ifndef THAW_RUNTIME_PLAN_OF_H_
#define THAW_RUNTIME_PLAN_OF_H_

#include <memory>

#include "runtime/plan.h"
#include "runtime/session.h"

namespace thaw::impl {

// The latest plan of a prepared request.
std::shared_ptr<const Plan> PlanOf(Callable& callable);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_PLAN_OF_H_
