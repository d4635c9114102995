// Pairs the variables of a graph with the tensors of a checkpoint.
#ifndef THAW_RUNTIME_RESTORE_MATCH_H_
#define THAW_RUNTIME_RESTORE_MATCH_H_

#include <optional>
#include <string>
#include <vector>

#include "core/io/checkpoint.h"
#include "core/variable.h"
#include "runtime/restore_saver.h"
#include "runtime/session.h"

namespace thaw::impl {

struct GraphVariable {
  const NodeDef* node = nullptr;
  std::shared_ptr<Variable> variable;  // Several nodes may share one.
};

// Leaves out a node that no run could use, so that it does not block the others.
StatusOr<std::vector<GraphVariable>> GraphVariables(Session& session);

struct RestoreMatch {
  Variable* variable = nullptr;
  std::string key;
  std::optional<SliceSpec> spec;
};

// A variable goes by its key in `saver`, or else by its name. The checkpoint must hold all that
// the saver covers, or all the variables where there is no saver; the error lists each that it
// lacks or has in another form.
StatusOr<std::vector<RestoreMatch>> MatchVariables(const std::vector<GraphVariable>& variables,
                                                   const SaverLayout& saver,
                                                   const Checkpoint& checkpoint);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_RESTORE_MATCH_H_
