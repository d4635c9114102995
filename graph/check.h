// Finds what would stop an extracted graph from running.
#ifndef THAW_GRAPH_CHECK_H_
#define THAW_GRAPH_CHECK_H_

#include <map>
#include <set>
#include <string>

#include "graph/graph.h"

namespace thaw::impl {

// One error that lists every unknown op, missing feed, bad attribute and dtype mismatch.
// `left_out` names the ops that thaw has, but not in this build.
Status CheckRunnable(const Graph& graph, const std::set<std::string>& left_out = {});

// By unknown op, the tensors through which the rest of the main graph reads it.
std::map<std::string, std::set<std::string>> TensorsToFeedAround(const Graph& graph);

// Why a node of a known op cannot run: a bad attribute, or an input of another dtype.
Status CheckNode(const Node& node);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_CHECK_H_
