#ifndef THAW_RUNTIME_PLAN_H_
#define THAW_RUNTIME_PLAN_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/kernel.h"
#include "graph/evaluate.h"
#include "graph/passes/freeze_variables.h"
#include "graph/request.h"

namespace thaw::impl {

// What a plan remembers of a node.
struct Step {
  OpCall call;
  std::string description;
  std::string source_op;              // As the user's graph has it.
  std::vector<std::string> absorbed;  // The nodes that were fused into it.
  std::string loop;                   // The innermost, or empty.
  Device* device = nullptr;
  std::unique_ptr<Kernel> kernel;
  Status prepare_error;
  BranchTest test;
  // Only in a session with several devices. Null is the host's memory; an input without one
  // may be in any.
  std::vector<std::optional<Device*>> input_memory;
  std::vector<Device*> output_memory;
};

// A slot holds a tensor, or nothing. A flag holds the choice that a branch made.
enum class Opcode : uint8_t {
  kKernel,      // Runs `kernel` on `inputs`; its outputs are the slots from `output` on.
  kFail,        // Returns the error that preparing the kernel met.
  kMove,        // output = inputs[0]
  kCopy,        // output = inputs[0], in the memory of the step's device.
  kDeref,       // output = the value of the variable inputs[0], or inputs[0] if it is none.
  kMerge,       // output = the first input that is filled; output + 1 = its index, or -1.
  kExit,        // output = inputs[0], which a loop must have filled.
  kBranch,      // flag = the choice for inputs[0]
  kSkipUnless,  // Goes to `jump` unless flag == choice.
  kRepeat,      // flag = 1
  kLoopEnd,     // If the flag is set: clears it, does `carries`, and goes to `jump`.
  kRelease,     // Nothing but `releases`.
};

enum class StateLock : uint8_t { kNone, kShared, kExclusive };

struct Instruction {
  Opcode opcode = Opcode::kRelease;
  StateLock lock = StateLock::kNone;
  bool reads_strings = false;
  int32_t output = 0;
  int32_t num_outputs = 0;
  int32_t flag = 0;
  int32_t choice = 0;
  int32_t jump = 0;
  const Kernel* kernel = nullptr;
  const Step* step = nullptr;
  std::vector<Operand> inputs;
  std::vector<int32_t> releases;                     // Slots that are emptied afterwards.
  std::vector<std::pair<int32_t, int32_t>> carries;  // From a slot, to a slot.
};

// One request, compiled to a flat list of instructions over numbered slots. Runs share it
// and never change it.
struct Plan {
  struct Port {
    int32_t slot;
    std::string name;
  };

  Request request;
  std::vector<Instruction> instructions;
  std::deque<Step> steps;
  int32_t num_slots = 0;
  int32_t num_flags = 0;
  std::vector<std::pair<int32_t, Tensor>> constants;
  std::vector<Port> constant_names;  // Only in a plan that keeps its constants.
  std::vector<int32_t> temporaries;  // All the other slots.
  std::vector<Port> feeds;
  std::vector<Port> fetches;
  std::vector<FrozenVariable> frozen;
  std::vector<Device*> accelerators;  // The session's devices, other than the host.
  std::vector<std::shared_ptr<const Tensor>>
      copied_constants;  // Held, so that other plans share them.
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_PLAN_H_
