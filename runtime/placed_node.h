#ifndef THAW_RUNTIME_PLACED_NODE_H_
#define THAW_RUNTIME_PLACED_NODE_H_

#include <map>
#include <string>
#include <string_view>

namespace thaw::impl {

struct PlacedNode {
  std::string device;     // "GPU:0"
  std::string reason;     // "it follows 'dense/MatMul'"
  std::string_view rule;  // The same for all reasons that differ only in a name.
};

using PlacedNodes = std::map<std::string, PlacedNode>;  // By name.

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_PLACED_NODE_H_
