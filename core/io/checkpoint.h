// Reads the tensors of a checkpoint, V1 or V2.
#ifndef THAW_CORE_IO_CHECKPOINT_H_
#define THAW_CORE_IO_CHECKPOINT_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/file_access.h"
#include "core/io/tensor_slice.h"

namespace thaw::impl {

// Tensors are read on demand, and held against their checksums. The files stay mapped, so keep
// one only while restoring.
class Checkpoint {
 public:
  // One stored box of a tensor: all of it, unless the variable was partitioned.
  struct Piece {
    TensorSlice slice;
    std::function<StatusOr<Tensor>()> read;
  };
  struct Entry {
    DType dtype = DType::kInvalid;  // Stays so for a dtype that thaw lacks.
    Shape shape;
    std::vector<Piece> pieces;
  };
  using Entries = std::map<std::string, Entry, std::less<>>;

  // `path` is the caller's own, and anything that FindCheckpoint takes. Links may lead the files
  // only to its folder, to where an index that it names really lies, or to what `allowed` has.
  static StatusOr<Checkpoint> Open(std::string_view path, const FileAccess* allowed = nullptr);
  // For a path that comes from a model: `access` has to allow every file.
  static StatusOr<Checkpoint> OpenWithin(std::string_view path, const FileAccess& access);
  // The contents of the files: for V2 the index and then the data shards in order.
  static StatusOr<Checkpoint> FromMemory(std::vector<std::string> files);
  static Checkpoint FromTensors(const std::map<std::string, Tensor>& tensors);

  // What a saver's restore op takes. Empty for a checkpoint from memory.
  const std::string& path() const { return path_; }
  const Entries& entries() const { return entries_; }
  const Entry* Find(std::string_view key) const;

  // The tensor, or the part of it that `spec` asks for, however it was partitioned.
  StatusOr<Tensor> Read(std::string_view key,
                        const std::optional<SliceSpec>& spec = std::nullopt) const;

  // TensorFlow 2 makes keys from paths of objects. This maps the names of their variables to
  // them, leaving out a name that several have.
  std::map<std::string, std::string> KeysByVariableName() const;

 private:
  std::string path_;
  Entries entries_;
};

}  // namespace thaw::impl

#endif  // THAW_CORE_IO_CHECKPOINT_H_
