// The ways in which a session's variables and tables get their first values. None throws.
#ifndef THAW_RUNTIME_RESTORE_H_
#define THAW_RUNTIME_RESTORE_H_

#include <string_view>

#include "runtime/session.h"

namespace thaw::impl {

// Restores a SavedModel's variables and runs its init ops. Does nothing for other formats.
Status StartSession(Session& session);

// Sets the variables from a checkpoint, which is named by its prefix, by one of its files
// or by its folder. The graph needs no saver. An error lists every variable that is missing
// or has another shape, and leaves all of them as they were.
Status RestoreCheckpoint(Session& session, std::string_view path);

// Runs the graph's own initialisers for the variables that have no value yet, each after
// those that it reads, and then those of its tables. May follow RestoreCheckpoint.
Status RunInitializers(Session& session);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_RESTORE_H_
