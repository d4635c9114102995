// Finds the files of a checkpoint from whatever a person calls it.
#ifndef THAW_CORE_IO_CHECKPOINT_PATH_H_
#define THAW_CORE_IO_CHECKPOINT_PATH_H_

#include <string>
#include <string_view>
#include <vector>

#include "core/status.h"

namespace thaw::impl {

struct CheckpointPath {
  // What a saver's restore op takes: the prefix for V2, a file or a pattern for V1.
  std::string name;
  std::vector<std::string> v1_shards;  // Empty for V2.
  std::string searched_folder;         // Empty where the path named the checkpoint itself.
};

// Ends the name of a file that is still being written, or whose writer was killed.
inline constexpr std::string_view kPartialSuffix = ".partial";

// "`prefix`.data-00000-of-00002"
std::string DataShardName(std::string_view prefix, int shard, int num_shards);
bool IsDataShardName(std::string_view path);

// `path` is a prefix, a pattern of V1 shards, any file of the checkpoint, or a folder: one
// with a "checkpoint" file that names the latest, a SavedModel, or one with a lone checkpoint.
StatusOr<CheckpointPath> FindCheckpoint(std::string_view path);

}  // namespace thaw::impl

#endif  // THAW_CORE_IO_CHECKPOINT_PATH_H_
