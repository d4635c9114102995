// Turns the graph for one rank's step into its part of a step that all ranks take together.
#ifndef THAW_RUNTIME_TRAINING_EXCHANGE_NODES_H_
#define THAW_RUNTIME_TRAINING_EXCHANGE_NODES_H_

#include <set>
#include <string>

#include "graph/graph.h"
#include "graph/request.h"

namespace thaw::impl {

// By tensor name.
struct FeedKinds {
  std::set<std::string> common;  // Every rank feeds the same value.
  std::set<std::string> scalars;
};

// `graph` is structured. Returns the nodes that still write what only this rank has seen.
StatusOr<std::set<std::string>> AddExchangeNodes(Graph& graph, const Request& request,
                                                 const FeedKinds& feeds);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_EXCHANGE_NODES_H_
