// Saves a run that failed the check of numerics, so that one command repeats it.
#ifndef THAW_RUNTIME_MONITORING_REPLAY_FILES_H_
#define THAW_RUNTIME_MONITORING_REPLAY_FILES_H_

#include <string>
#include <string_view>

#include "runtime/monitoring/numerics.h"

namespace thaw::impl {

// Refuses a folder with files in it: they would be replaced, or be mistaken for the replay's.
Status CheckReplayFolder(const std::string& folder);

// Writes feeds.npz and node_inputs.npz, and returns the path of the first.
StatusOr<std::string> SaveEvidence(const NumericsCheck::Evidence& evidence,
                                   const std::string& folder);

// Also saves the variables, and returns the flags with which `thaw run` repeats the run.
StatusOr<std::string> SaveFailedRun(Session& session, const std::string& folder);

// Adds to a failure the command that replays it, or why there is none.
Status WithReplayCommand(const Status& failure, const StatusOr<std::string>& command);

// As one word for a shell.
std::string ShellWord(std::string_view text);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MONITORING_REPLAY_FILES_H_
