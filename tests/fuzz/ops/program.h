// A few calls of ops, in a form that is easy to change.
#ifndef THAW_TESTS_FUZZ_OPS_PROGRAM_H_
#define THAW_TESTS_FUZZ_OPS_PROGRAM_H_

#include "core/registry.h"
#include "graph/model.h"

namespace thaw::impl::fuzz {

// A value, or else an output of an earlier step.
struct Input {
  Tensor value;
  int step = -1;
  int port = 0;
};

struct Step {
  OpCall call;
  std::vector<std::vector<Input>> arguments;  // One for each input of the op's schema.
};

using Program = std::vector<Step>;  // Each step runs after the one before.

// The graph's nodes must stand in an order in which they can run.
StatusOr<Program> ProgramOf(const GraphDef& graph, const Registry& registry);

// For people: a line for each step.
std::string Describe(const Program& program);

}  // namespace thaw::impl::fuzz

#endif  // THAW_TESTS_FUZZ_OPS_PROGRAM_H_
