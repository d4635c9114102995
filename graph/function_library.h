#ifndef THAW_GRAPH_FUNCTION_LIBRARY_H_
#define THAW_GRAPH_FUNCTION_LIBRARY_H_

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "core/registry.h"
#include "graph/model.h"
#include "graph/node_index.h"

namespace thaw::impl {

// How far the reports and the export follow calls, by recursion. For runs, see core/limits.h.
inline constexpr int kDeepestCall = 200;

// The names of the functions that a node runs, if it has any, after that of its op.
std::vector<std::string_view> Callees(const NodeDef& node);

// Facts about the functions of a graph, each worked out once.
class FunctionLibrary {
 public:
  FunctionLibrary(const GraphDef& graph, const Registry& registry)
      : graph_(graph), registry_(registry) {}

  StatusOr<const FunctionDef*> Find(std::string_view name) const;
  std::optional<FunctionRef> DeclaredGradient(const FunctionRef& function) const;
  const NodeIndex& IndexOf(const FunctionDef& function);
  // Those of its op, and of every node in the functions that it runs.
  OpTraits TraitsOf(const NodeDef& node) { return ContentsOf(node).traits; }
  // The nodes of the functions that it runs, once for each way to reach them. At most 2^61.
  int64_t NodesCalledBy(const NodeDef& node) { return ContentsOf(node).nodes; }

 private:
  struct Contents {
    void Add(const Contents& more);

    OpTraits traits = kPure;
    int64_t nodes = 0;
  };

  Contents ContentsOf(const NodeDef& node);
  // The same, where every function that it runs has an entry in `contents_`.
  Contents KnownContentsOf(const NodeDef& node) const;
  std::vector<const FunctionDef*> FunctionsOf(const NodeDef& node) const;

  const GraphDef& graph_;
  const Registry& registry_;
  std::map<const FunctionDef*, NodeIndex> indexes_;
  std::map<const FunctionDef*, Contents> contents_;
};

}  // namespace thaw::impl

#endif  // THAW_GRAPH_FUNCTION_LIBRARY_H_
