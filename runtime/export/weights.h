// What an export takes from a checkpoint, and what it leaves.
#ifndef THAW_RUNTIME_EXPORT_WEIGHTS_H_
#define THAW_RUNTIME_EXPORT_WEIGHTS_H_

#include <map>
#include <string>
#include <vector>

#include "runtime/restore_match.h"
#include "runtime/restore_nodes.h"

namespace thaw::impl {

class ExportedWeights {
 public:
  // `variables` are all those of the session. `checkpoint` must outlive the result.
  static StatusOr<ExportedWeights> Match(const Checkpoint& checkpoint, const Session& session,
                                         const std::vector<GraphVariable>& variables);

  // Gives each float constant of `graph` the checkpoint's tensor of its name, if no variable has
  // that. This is how weights that were unfrozen for training come back. Returns how many.
  StatusOr<int> ReplaceConstants(GraphDef& graph) const;

  // The tensors that look like a layer's weights, and that no node of `graph` gets.
  std::vector<std::string> UnusedBy(const GraphDef& graph) const;

 private:
  bool IsUsed(const std::string& key, const NodeLookup& nodes) const;

  const Checkpoint* checkpoint_ = nullptr;
  std::multimap<std::string, std::string> nodes_by_key_;
  // Those of a saver that also makes tables or packed weights of them.
  std::map<std::string, DType> saver_keys_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_EXPORT_WEIGHTS_H_
