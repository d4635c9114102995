#ifndef THAW_RUNTIME_EXPORT_NODE_NAMES_H_
#define THAW_RUNTIME_EXPORT_NODE_NAMES_H_

#include <set>
#include <string>
#include <vector>

#include "graph/model.h"

namespace thaw::impl {

// Hands out names that none of `nodes` has.
class NodeNames {
 public:
  explicit NodeNames(const std::vector<NodeDef>& nodes) {
    for (const NodeDef& node : nodes) taken_.insert(node.name);
  }

  std::string Take(const std::string& wanted) {
    std::string name = wanted;
    for (int i = 1; !taken_.insert(name).second; ++i) name = Cat(wanted, "_", i);
    return name;
  }

 private:
  std::set<std::string> taken_;
};

inline Attrs ConstAttrs(const Tensor& value) {
  return {{"dtype", Attr::Of(value.dtype())}, {"value", Attr::Of(value)}};
}

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_EXPORT_NODE_NAMES_H_
