#ifndef THAW_CORE_IO_WRITABLE_PATHS_H_
#define THAW_CORE_IO_WRITABLE_PATHS_H_

#include "core/session_state.h"

namespace thaw::impl {

// Where a graph may write: only the paths that the caller has allowed. The model's
// folder is not among them, as a model that was downloaded shares it with the user's own files.
inline FileAccess& WritablePaths(SessionState& state) {
  return *state.FindOrCreate<FileAccess>("writable");
}

}  // namespace thaw::impl

#endif  // THAW_CORE_IO_WRITABLE_PATHS_H_
