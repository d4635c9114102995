// What an export takes from a checkpoint, and what it leaves.
#ifndef THAW_RUNTIME_EXPORT_WEIGHTS_H_
#define THAW_RUNTIME_EXPORT_WEIGHTS_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "runtime/restore_match.h"

namespace thaw::impl {

class ExportedWeights {
 public:
  // `variables` are all those of the session. `checkpoint` must outlive the result.
  static StatusOr<ExportedWeights> Match(const Checkpoint& checkpoint, const Session& session,
                                         const std::vector<GraphVariable>& variables);

  // Gives each float constant of `graph` the checkpoint's tensor of its name, if no variable has
  // that. This is how weights that were unfrozen for training come back. Returns how many.
  StatusOr<int> ReplaceConstants(GraphDef& graph) const;

  // The keys that look like a layer's weights, and that no node of `graph` gets.
  std::vector<std::string> UnusedBy(const GraphDef& graph) const;

 private:
  const Checkpoint* checkpoint_ = nullptr;
  std::multimap<std::string, std::string> nodes_by_key_;
  std::set<std::string> saver_keys_;  // Those that a saver makes into tables or packed weights.
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_EXPORT_WEIGHTS_H_
