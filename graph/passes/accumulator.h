#ifndef THAW_GRAPH_PASSES_ACCUMULATOR_H_
#define THAW_GRAPH_PASSES_ACCUMULATOR_H_

#include <optional>

#include "graph/graph.h"

namespace thaw::impl {

// A loop variable that one node updates on each step, and that nothing else reads before the exit.
struct Accumulator {
  static std::optional<Accumulator> Match(Node& carry, const Consumers& consumers);

  Node* carry;
  Node* update;  // Reads `carry` through one input.
  Node* exit;
};

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_ACCUMULATOR_H_
