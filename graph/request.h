// What one run is asked to do.
#ifndef THAW_GRAPH_REQUEST_H_
#define THAW_GRAPH_REQUEST_H_

#include <string>
#include <vector>

namespace thaw::impl {

struct Request {
  bool operator==(const Request&) const = default;

  // Tensors: "node:1", or "node" for its first output.
  std::vector<std::string> feeds;
  std::vector<std::string> fetches;
  // Nodes to run for their effects.
  std::vector<std::string> targets;
};

}  // namespace thaw::impl

#endif  // THAW_GRAPH_REQUEST_H_
