#include "core/io/checkpoint.h"

#include <filesystem>
#include <set>

#include "core/io/checkpoint_formats.h"
#include "core/io/checkpoint_path.h"

namespace thaw::impl {
namespace {

using FileOpener = absl::FunctionRef<StatusOr<FileBytes>(const std::string& path)>;

StatusOr<FileBytes> OpenAllowed(const std::string& path, const FileAccess& access) {
  THAW_ASSIGN_OR_RETURN(const std::string real, access.Resolve(path));
  return FileBytes::OpenRegular(real);
}

// A cache of downloads keeps all the real files in one folder, and links to them.
void AllowOwnFolders(const CheckpointPath& found, FileAccess& access) {
  namespace fs = std::filesystem;
  if (!found.searched_folder.empty()) return access.Allow(found.searched_folder);
  const fs::path first = found.v1_shards.empty() ? found.name + ".index" : found.v1_shards[0];
  access.Allow(first.parent_path().string());
  std::error_code error;
  const fs::path real = fs::canonical(first, error);
  if (!error) access.Allow(real.parent_path().string());
}

Status AddV1File(FileBytes file, Checkpoint::Entries& entries) {
  THAW_ASSIGN_OR_RETURN(SortedTable table, SortedTable::Open(std::move(file)));
  return AddV1Shard(std::move(table), entries);
}

StatusOr<Checkpoint::Entries> ReadV2File(FileBytes file, const ShardOpener& open_shard) {
  THAW_ASSIGN_OR_RETURN(const SortedTable index, SortedTable::Open(std::move(file)));
  return ReadV2Index(index, open_shard);
}

StatusOr<Checkpoint::Entries> OpenEntries(const CheckpointPath& path, FileOpener open) {
  if (path.v1_shards.empty()) {
    const std::string index = path.name + ".index";
    THAW_ASSIGN_OR_RETURN(FileBytes file, open(index));
    StatusOr<Checkpoint::Entries> entries = ReadV2File(std::move(file), [&](int shard, int count) {
      return open(DataShardName(path.name, shard, count));
    });
    if (!entries.ok()) return WithContext(entries.status(), index);
    return entries;
  }
  Checkpoint::Entries entries;
  for (const std::string& shard : path.v1_shards) {
    THAW_ASSIGN_OR_RETURN(FileBytes file, open(shard));
    const Status added = AddV1File(std::move(file), entries);
    if (!added.ok()) return WithContext(added, shard);
  }
  return entries;
}

// The header of V2 starts with a number, and that of V1 with a message.
bool IsV2Index(const FileBytes& file) {
  const StatusOr<SortedTable> table = SortedTable::Open(file);
  return table.ok() && table->Find("").value_or("").starts_with('\x08');
}

StatusOr<Tensor> AssemblePieces(const Checkpoint::Entry& entry, const TensorSlice& wanted) {
  std::vector<std::pair<const TensorSlice*, Tensor>> parts;
  int64_t covered = 0;
  for (const Checkpoint::Piece& piece : entry.pieces) {
    if (piece.slice == wanted) return piece.read();
    const int64_t shared = piece.slice.Intersect(wanted).shape.num_elements();
    if (shared == 0) continue;
    if (shared > wanted.shape.num_elements() - covered)
      return DataLoss("the stored slices overlap");
    THAW_ASSIGN_OR_RETURN(Tensor part, piece.read());
    parts.emplace_back(&piece.slice, std::move(part));
    covered += shared;
  }
  if (covered != wanted.shape.num_elements()) {
    return DataLoss("the stored slices have ", covered, " of the ", wanted.shape.num_elements(),
                    " elements; a shard may be missing");
  }
  if (entry.dtype == DType::kInvalid) return Unimplemented("its dtype is not supported");
  Tensor tensor = Tensor::Zeros(entry.dtype, wanted.shape);
  for (const auto& [slice, part] : parts) CopyOverlap(part, *slice, tensor, wanted);
  return tensor;
}

}  // namespace

StatusOr<Checkpoint> Checkpoint::Open(std::string_view path, const FileAccess* allowed) {
  THAW_ASSIGN_OR_RETURN(const CheckpointPath found, FindCheckpoint(path));
  FileAccess own;
  AllowOwnFolders(found, own);
  const auto open = [&](const std::string& name) -> StatusOr<FileBytes> {
    const std::string file = std::filesystem::absolute(name);
    if (own.Resolve(file).ok() || (allowed != nullptr && allowed->Resolve(file).ok())) {
      return FileBytes::OpenRegular(name);
    }
    return PermissionDenied("'", name, "' leads out of the checkpoint's folder by a link: allow ",
                            "the path that it leads to, or copy the files with `cp -rL`");
  };
  Checkpoint checkpoint;
  checkpoint.path_ = found.name;
  THAW_ASSIGN_OR_RETURN(checkpoint.entries_, OpenEntries(found, open));
  return checkpoint;
}

StatusOr<Checkpoint> Checkpoint::OpenWithin(std::string_view path, const FileAccess& access) {
  THAW_ASSIGN_OR_RETURN(const std::string resolved, access.Resolve(path));
  THAW_ASSIGN_OR_RETURN(const CheckpointPath found, FindCheckpoint(resolved));
  const auto open = [&](const std::string& name) { return OpenAllowed(name, access); };
  Checkpoint checkpoint;
  checkpoint.path_ = found.name;
  THAW_ASSIGN_OR_RETURN(checkpoint.entries_, OpenEntries(found, open));
  return checkpoint;
}

StatusOr<Checkpoint> Checkpoint::FromMemory(std::vector<std::string> files) {
  THAW_REQUIRE(!files.empty(), "a checkpoint has at least one file");
  std::vector<FileBytes> contents;
  contents.reserve(files.size());
  for (std::string& file : files) contents.push_back(FileBytes::FromMemory(std::move(file)));
  Checkpoint checkpoint;
  if (!IsV2Index(contents[0])) {
    for (const FileBytes& file : contents)
      THAW_RETURN_IF_ERROR(AddV1File(file, checkpoint.entries_));
    return checkpoint;
  }
  const auto open_shard = [&](int shard, int count) -> StatusOr<FileBytes> {
    THAW_REQUIRE(count == contents.size() - 1, "the index needs ", Count(count, "data file"),
                 ", but got ", contents.size() - 1);
    return contents[1 + shard];
  };
  THAW_ASSIGN_OR_RETURN(checkpoint.entries_, ReadV2File(contents[0], open_shard));
  return checkpoint;
}

Checkpoint Checkpoint::FromTensors(const std::map<std::string, Tensor>& tensors) {
  Checkpoint checkpoint;
  for (const auto& [key, tensor] : tensors) {
    // A copy, as two variables may get one tensor, and be updated in place.
    const Piece whole{TensorSlice::Whole(tensor.shape()),
                      [value = tensor] { return value.Clone(); }};
    checkpoint.entries_[key] = {tensor.dtype(), tensor.shape(), {whole}};
  }
  return checkpoint;
}

const Checkpoint::Entry* Checkpoint::Find(std::string_view key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : &found->second;
}

StatusOr<Tensor> Checkpoint::Read(std::string_view key,
                                  const std::optional<SliceSpec>& spec) const {
  const Entry* entry = Find(key);
  if (entry == nullptr) return NotFound("the checkpoint has no '", key, "'");
  THAW_REQUIRE(!spec || spec->whole == entry->shape, "'", key, "' has shape ", entry->shape,
               " in the checkpoint, not ", spec->whole);
  StatusOr<Tensor> tensor =
      AssemblePieces(*entry, spec ? spec->slice : TensorSlice::Whole(entry->shape));
  if (!tensor.ok()) return WithContext(tensor.status(), Cat("'", key, "' in the checkpoint"));
  return tensor;
}

std::map<std::string, std::string> Checkpoint::KeysByVariableName() const {
  const StatusOr<Tensor> bytes = Read("_CHECKPOINTABLE_OBJECT_GRAPH");
  proto::TrackableObjectGraph objects;
  if (!bytes.ok() || bytes->dtype() != DType::kString || bytes->size() != 1 ||
      !objects.ParseFromString(bytes->scalar<std::string>())) {
    return {};
  }
  std::map<std::string, std::string> keys;
  std::set<std::string> ambiguous;
  for (const auto& object : objects.nodes()) {
    for (const auto& value : object.attributes()) {
      if (!keys.emplace(value.full_name(), value.checkpoint_key()).second) {
        ambiguous.insert(value.full_name());
      }
    }
  }
  for (const std::string& name : ambiguous) keys.erase(name);
  return keys;
}

}  // namespace thaw::impl
