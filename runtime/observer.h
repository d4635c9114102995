// The hook on which the profile and the checks of runtime/monitoring are built.
#ifndef THAW_RUNTIME_OBSERVER_H_
#define THAW_RUNTIME_OBSERVER_H_

#include <span>

#include "runtime/plan.h"

namespace thaw::impl {

// Sees each instruction of a run. Such a run is never the replay of a recording. An error that a
// method returns or throws ends the run.
class RunObserver {
 public:
  virtual ~RunObserver() = default;

  // The feeds are in their slots. Both arguments last until EndRun returns.
  virtual Status BeginRun(const Plan& plan, std::span<Tensor> slots) = 0;
  // The instruction may consume or overwrite its inputs, unless the observer keeps a copy.
  virtual Status Before(const Instruction& instruction) = 0;
  // Its outputs are set, but a device may still be computing them.
  virtual Status After(const Instruction& instruction) = 0;
  // Between Before and After of a kLoopEnd.
  virtual void EndIteration(const Instruction& /*end*/, bool /*repeats*/) {}
  // Follows every BeginRun, while the fetches are in their slots. Returns how the run ends.
  virtual Status EndRun(Status status) = 0;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_OBSERVER_H_
