// Finds, in any graph for a step of training, the values that must cross between ranks so that
// every rank makes the same update. docs/distributed.md states the rules.
#ifndef THAW_RUNTIME_TRAINING_CROSSINGS_H_
#define THAW_RUNTIME_TRAINING_CROSSINGS_H_

#include <cstdint>
#include <set>
#include <vector>

#include "graph/graph.h"

namespace thaw::impl {

struct Crossing {
  enum class Kind : uint8_t {
    kMean,     // Weighted by the ranks' shares.
    kRows,     // Of a sparse gradient: likewise weighted, and joined end to end.
    kIndices,  // Of those rows: joined end to end.
  };

  Value value;
  Kind kind;
  std::vector<Node*> readers;  // Those that are to read the result instead.
};

struct StepCrossings {
  std::vector<Crossing> crossings;
  std::vector<const Node*> own_writes;  // They still store what only this rank has seen.
};

// `graph` is structured and tidy. Its feeds differ from rank to rank, but for `common_feeds`.
StepCrossings FindCrossings(const Graph& graph, const std::set<const Node*>& common_feeds,
                            const std::set<const Node*>& scalar_feeds);

// Whether `node` is an optimiser's op, or adds to rows of a variable.
bool AppliesGradient(const Node& node);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_CROSSINGS_H_
