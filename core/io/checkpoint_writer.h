// Writes checkpoints that TensorFlow restores.
#ifndef THAW_CORE_IO_CHECKPOINT_WRITER_H_
#define THAW_CORE_IO_CHECKPOINT_WRITER_H_

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/file_access.h"
#include "core/io/tensor_slice.h"

namespace thaw::impl {

// A whole tensor, or with `spec` one part of a partitioned one. The parts share their key.
struct SavedTensor {
  std::string key;
  Tensor value;
  std::optional<SliceSpec> spec;
};

// Appends all that a checkpoint holds, in the slices that it has.
Status ReadSavedTensors(std::string_view path, const FileAccess& access,
                        std::vector<SavedTensor>& tensors);

// Writes a V2 checkpoint, and makes its folder where there is none. Whenever this fails or is
// killed, `prefix` names either the checkpoint that it named before, or the whole new one.
Status WriteCheckpoint(std::string_view prefix, const std::map<std::string, Tensor>& tensors);
Status WriteSlicedCheckpoint(std::string_view prefix, const std::vector<SavedTensor>& tensors);

// The older format, which is one file.
Status WriteV1Checkpoint(std::string_view path, const std::vector<SavedTensor>& tensors);

// Names `prefix` as the latest in the file "checkpoint" of its folder.
Status RecordLatestCheckpoint(std::string_view prefix);

// Removes the files of a V2 checkpoint, as far as they are there.
void RemoveCheckpoint(std::string_view prefix);

}  // namespace thaw::impl

#endif  // THAW_CORE_IO_CHECKPOINT_WRITER_H_
