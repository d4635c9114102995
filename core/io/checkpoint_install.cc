// Changes the checkpoints of a folder so that each is whole at every moment.
//
// A V2 checkpoint is an index and its data, and no rename replaces two files at once. But the
// index says how many shards there are, and that number is part of each shard's name. So new
// data can wait beside the old under another count, until one rename of the index switches over.
#include <fcntl.h>
#include <google/protobuf/text_format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "core/io/checkpoint_formats.h"
#include "core/io/checkpoint_path.h"
#include "core/io/checkpoint_writer.h"
#include "core/io/text_proto.h"

namespace thaw::impl {
namespace {

namespace fs = std::filesystem;

// Makes the writers of one folder take turns, where the file system has locks. It locks a file,
// as a training run holds the lock of the folder itself.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& folder) : path_(folder / Cat(".lock", kPartialSuffix)) {
    while (true) {
      descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
      if (descriptor_ < 0) return;
      if (flock(descriptor_, LOCK_EX) == 0 ? IsStillNamed() : errno != EINTR) return;
      close(descriptor_);
    }
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() {
    if (descriptor_ < 0) return;
    unlink(path_.c_str());
    close(descriptor_);
  }

 private:
  // The writer before may have removed the file while this one waited for it.
  bool IsStillNamed() const {
    struct stat held = {};
    struct stat named = {};
    return fstat(descriptor_, &held) != 0 ||
           (stat(path_.c_str(), &named) == 0 && held.st_ino == named.st_ino);
  }

  fs::path path_;
  int descriptor_ = -1;
};

// Zero where there is no index that could be read.
int ShardCountOf(const std::string& prefix) {
  constexpr int kMostShards = 99999;
  const StatusOr<FileBytes> file = FileBytes::OpenRegular(prefix + ".index");
  if (!file.ok()) return 0;
  const StatusOr<SortedTable> index = SortedTable::Open(*file);
  proto::BundleHeaderProto header;
  if (!index.ok() || !header.ParseFromString(index->Find("").value_or(""))) return 0;
  return header.num_shards() <= kMostShards ? header.num_shards() : 0;
}

void RemoveShards(const std::string& prefix, int count) {
  for (int shard = 0; shard < count; ++shard) unlink(DataShardName(prefix, shard, count).c_str());
}

// The lock allows a fixed temporary name, so that what kills leave behind does not pile up.
bool ReplaceLockedFile(const std::string& path, std::string_view bytes) {
  const std::string partial = Cat(path, kPartialSuffix);
  unlink(partial.c_str());
  return WriteNewFile(partial, {&bytes, 1}) && RenameDurably(partial, path);
}

// Each method returns false with `errno` set.
class V2Installer {
 public:
  V2Installer(std::string prefix, SortedTable::Records records)
      : prefix_(std::move(prefix)), records_(std::move(records)) {}

  bool Install(std::span<const std::string_view> data) {
    RemovePartialFiles();  // Those of a writer that was killed.
    const int old_count = ShardCountOf(prefix_);
    if (old_count != 2) RemoveShards(prefix_, 2);
    if (!WriteNewFile(PartialData(), data) || !WriteIndex(1)) return false;
    if (old_count != 1) return SwitchToOneShard(old_count);

    const std::string first = DataShardName(prefix_, 0, 2);
    if (!WriteIndex(2) || !WriteNewFile(DataShardName(prefix_, 1, 2), {})) return false;
    if (link(PartialData().c_str(), first.c_str()) != 0) {
      // Without hard links, the checkpoint stays as two shards until it is next written.
      return RenameDurably(PartialData(), first) && SwitchIndex(2, 1);
    }
    return SwitchIndex(2, 1) && SwitchToOneShard(2);
  }

  void RemovePartialFiles() const {
    for (const std::string& file : {PartialData(), PartialIndex(1), PartialIndex(2)}) {
      unlink(file.c_str());
    }
  }

 private:
  std::string PartialData() const { return Cat(prefix_, ".data", kPartialSuffix); }
  std::string PartialIndex(int count) const {
    return Cat(prefix_, ".index", count, kPartialSuffix);
  }

  bool WriteIndex(int count) {
    proto::BundleHeaderProto header;
    header.set_num_shards(count);
    header.mutable_version()->set_producer(1);
    records_[""] = header.SerializeAsString();
    const std::string bytes = SortedTable::Encode(records_);
    const std::string_view parts[] = {bytes};
    return WriteNewFile(PartialIndex(count), parts);
  }

  bool SwitchIndex(int count, int old_count) const {
    if (!RenameDurably(PartialIndex(count), prefix_ + ".index")) return false;
    RemoveShards(prefix_, old_count);
    return true;
  }

  bool SwitchToOneShard(int old_count) const {
    return RenameDurably(PartialData(), DataShardName(prefix_, 0, 1)) && SwitchIndex(1, old_count);
  }

  std::string prefix_;
  SortedTable::Records records_;
};

}  // namespace

Status InstallV2Checkpoint(const std::string& prefix, std::span<const std::string_view> data,
                           SortedTable::Records records) {
  THAW_REQUIRE(prefix.find('\0') == std::string::npos, "a file name holds a NUL byte");
  const fs::path folder = fs::path(prefix).parent_path();
  std::error_code error;
  THAW_REQUIRE(fs::path(prefix).has_filename() && !fs::is_directory(prefix, error), "'", prefix,
               "' is a folder; a checkpoint needs a prefix, such as '",
               (fs::path(prefix) / "model.ckpt").string(), "'");
  if (!folder.empty()) fs::create_directories(folder, error);  // Writing reports any failure.
  const FolderLock lock(folder);
  V2Installer installer(prefix, std::move(records));
  const absl::Cleanup tidy = [&] { installer.RemovePartialFiles(); };
  return installer.Install(data) ? OkStatus() : SystemError("write the checkpoint", prefix);
}

Status RecordLatestCheckpoint(std::string_view prefix) {
  const fs::path folder = fs::path(prefix).parent_path();
  const std::string name = fs::path(prefix).filename();  // Relative, so that the folder can move.
  const std::string path = folder / "checkpoint";
  const FolderLock lock(folder);
  proto::CheckpointState before;
  if (const auto file = FileBytes::OpenRegular(path); file.ok()) {
    if (!ParseTextProto(file->view(), before).ok()) before.Clear();
  }
  proto::CheckpointState state;
  state.set_model_checkpoint_path(name);
  for (const std::string& older : before.all_model_checkpoint_paths()) {
    std::error_code error;
    if (fs::path(older).filename() != name && fs::exists(folder / (older + ".index"), error)) {
      state.add_all_model_checkpoint_paths(older);
    }
  }
  state.add_all_model_checkpoint_paths(name);
  std::string text;
  google::protobuf::TextFormat::PrintToString(state, &text);
  return ReplaceLockedFile(path, text) ? OkStatus() : SystemError("write", path);
}

void RemoveCheckpoint(std::string_view prefix) {
  const std::string name(prefix);
  const int count = ShardCountOf(name);
  unlink((name + ".index").c_str());
  for (const int each : {count, 1, 2}) RemoveShards(name, each);
  V2Installer(name, {}).RemovePartialFiles();
}

}  // namespace thaw::impl
