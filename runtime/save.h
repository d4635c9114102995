// From a session's variables to a checkpoint.
#ifndef THAW_RUNTIME_SAVE_H_
#define THAW_RUNTIME_SAVE_H_

#include <map>
#include <string>
#include <string_view>

#include "runtime/session.h"

namespace thaw::impl {

// Writes the variables that have a value, as they are at one moment, and `extra`. Then names the
// checkpoint as the latest of its folder. A variable goes by its key in the graph's saver, or
// else by its node's name. Atomic, as WriteCheckpoint is. Never throws.
Status SaveCheckpoint(Session& session, std::string_view prefix,
                      const std::map<std::string, Tensor>& extra = {});

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_SAVE_H_
