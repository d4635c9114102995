// The folder in which a run keeps its checkpoints, as step-100, step-200 and so on.
#ifndef THAW_RUNTIME_TRAINING_CHECKPOINT_FOLDER_H_
#define THAW_RUNTIME_TRAINING_CHECKPOINT_FOLDER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/status.h"

namespace thaw::impl {

class CheckpointFolder {
 public:
  // Makes the folder where it is missing, and keeps other runs out while this object lives.
  static StatusOr<CheckpointFolder> Open(std::string path);

  const std::string& path() const { return path_; }
  std::string PrefixFor(int64_t step) const;
  // The prefix of the last checkpoint, which may be another program's.
  StatusOr<std::optional<std::string>> FindLatest() const;
  // Deletes the checkpoints before `step` but for the last `older`, and any that a kill left
  // incomplete.
  void Prune(int64_t step, int64_t older) const;

 private:
  std::string path_;
  std::shared_ptr<void> lock_;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_CHECKPOINT_FOLDER_H_
