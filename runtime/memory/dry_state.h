// All that one dry run holds.
#ifndef THAW_RUNTIME_MEMORY_DRY_STATE_H_
#define THAW_RUNTIME_MEMORY_DRY_STATE_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/memory/host.h"
#include "runtime/memory/residents.h"
#include "runtime/plan.h"

namespace thaw::impl {

struct DryState {
  // The run's twin of one of the plan's devices. Null is the host's memory.
  PhantomDevice& Twin(const Device* device) const {
    for (const auto& twin : devices) {
      if (device != nullptr && twin->name() == device->name()) return *twin;
    }
    return *devices.back();
  }
  PhantomDevice& MemoryOfOutput(const Step& step, int output) const {
    return Twin(step.output_memory.empty() ? step.device : step.output_memory[output]);
  }
  // Of the guesses with one reason, the first node stands for all.
  void NoteGuess(const Step& step, std::string_view how) {
    if (!guesses.contains(how)) guesses.emplace(how, step.call.name);
  }

  SessionState& session;
  std::vector<std::unique_ptr<PhantomDevice>> devices;  // Before every tensor, to outlive it.
  std::unique_ptr<Residents> residents;
  std::vector<Tensor> slots;
  std::map<std::string, std::string, std::less<>> guesses;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MEMORY_DRY_STATE_H_
