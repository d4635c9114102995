#ifndef THAW_GRAPH_PASSES_FOREIGN_NODES_H_
#define THAW_GRAPH_PASSES_FOREIGN_NODES_H_

#include <map>

#include "graph/graph.h"

namespace thaw::impl {

// While it lives, a node of one of thaw's ops that a plugin's kernel may run has an op that no pass
// knows. A pass would otherwise fuse or fold the node away, and that kernel would never run.
class ForeignNodeDisguise {
 public:
  explicit ForeignNodeDisguise(Graph& graph);
  ~ForeignNodeDisguise();
  ForeignNodeDisguise(const ForeignNodeDisguise&) = delete;
  ForeignNodeDisguise& operator=(const ForeignNodeDisguise&) = delete;

 private:
  std::map<const OpSchema*, OpSchema> disguises_;
  std::map<Node*, const OpSchema*> true_ops_;
};

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_FOREIGN_NODES_H_
