// The ways in which a session's variables and tables get their first values. None throws.
#ifndef THAW_RUNTIME_RESTORE_H_
#define THAW_RUNTIME_RESTORE_H_

#include <string>
#include <string_view>
#include <vector>

#include "runtime/session.h"

namespace thaw::impl {

class Checkpoint;

// The checkpoint inside a SavedModel, all of whose files `access` has to allow.
StatusOr<Checkpoint> OpenOwnWeights(const Model& model, const FileAccess& access);

// Restores a SavedModel's variables and runs its init ops. Does nothing for other formats.
Status StartSession(Session& session);

// Sets the variables from a checkpoint, which is named by its prefix, by one of its files
// or by its folder. The graph needs no saver. An error lists every variable that is missing
// or has another shape, and leaves all of them as they were.
Status RestoreCheckpoint(Session& session, std::string_view path);
Status RestoreCheckpoint(Session& session, const Checkpoint& checkpoint);
// From the contents of its files: for V2 the index and then the data shards in order.
Status RestoreFromMemory(Session& session, std::vector<std::string> files);

// Runs the graph's own initialisers for its tables, and for the variables that have no value
// yet, each after those that it reads. Leaves out any that needs a feed.
Status RunInitializers(Session& session);
// Only those that `request` needs, so that no other costs time or can fail.
Status RunInitializers(Session& session, const Request& request);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_RESTORE_H_
