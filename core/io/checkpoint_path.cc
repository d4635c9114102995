#include "core/io/checkpoint_path.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>

#include "absl/strings/str_cat.h"
#include "core/file_access.h"
#include "core/io/file.h"
#include "core/io/file_kind.h"
#include "core/io/text_proto.h"
#include "proto/checkpoint.pb.h"

namespace thaw::impl {
namespace {

namespace fs = std::filesystem;

// In these, '?' is a digit.
constexpr std::string_view kV1ShardSuffix = R"(-?????-of-?????)";
constexpr std::string_view kV2ShardSuffix = R"(.data-?????-of-?????)";

bool IsFile(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

// Sorted. The empty path is the working folder.
std::vector<std::string> FilesIn(const fs::path& folder) {
  std::vector<std::string> files;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, error)) {
    if (IsFile(entry.path())) files.push_back(folder / entry.path().filename());
  }
  std::ranges::sort(files);
  return files;
}

std::optional<std::string> WithoutSuffix(std::string_view name, std::string_view suffix) {
  if (name.size() < suffix.size()) return std::nullopt;
  const size_t stem = name.size() - suffix.size();
  const bool matches = std::ranges::equal(name.substr(stem), suffix, [](char c, char wanted) {
    return c == wanted || (wanted == '?' && c >= '0' && c <= '9');
  });
  return matches ? std::optional(std::string(name.substr(0, stem))) : std::nullopt;
}

// The prefix that `path` has if it is one file of a checkpoint, and otherwise `path` itself.
std::string PrefixOf(std::string path) {
  if (auto prefix = WithoutSuffix(path, ".index")) return *prefix;
  if (auto prefix = WithoutSuffix(path, kV2ShardSuffix)) return *prefix;
  path = WithoutSuffix(path, ".meta").value_or(path);
  return WithoutSuffix(path, kV1ShardSuffix).value_or(path);
}

std::optional<CheckpointPath> AtPrefix(const std::string& prefix) {
  if (IsFile(prefix + ".index")) return CheckpointPath{prefix};
  if (IsFile(prefix)) return CheckpointPath{prefix, {prefix}};
  const std::string pattern = fs::path(prefix).filename();
  CheckpointPath found{prefix};
  for (const std::string& file : FilesIn(fs::path(prefix).parent_path())) {
    const std::string name = fs::path(file).filename();
    if (WithoutSuffix(name, kV1ShardSuffix) == pattern) {
      found.name = Cat(prefix, kV1ShardSuffix);
      found.v1_shards.push_back(file);
    } else if (fnmatch(pattern.c_str(), name.c_str(), 0) == 0) {
      found.v1_shards.push_back(file);
    }
  }
  return found.v1_shards.empty() ? std::nullopt : std::optional(found);
}

// Those of V2 go by their index; V1 files have no telling name.
std::set<std::string> PrefixesIn(const fs::path& folder) {
  std::set<std::string> prefixes;
  for (const std::string& file : FilesIn(folder)) {
    if (file.ends_with(kPartialSuffix)) continue;
    const StatusOr<FileBytes> bytes = FileBytes::Open(file);
    if (file.ends_with(".index") || (bytes.ok() && bytes->view().ends_with(kTableMagic))) {
      prefixes.insert(PrefixOf(file));
    }
  }
  return prefixes;
}

std::optional<fs::path> LatestNamedBy(const fs::path& state_file) {
  const StatusOr<FileBytes> bytes = FileBytes::OpenRegular(state_file.string());
  proto::CheckpointState state;
  if (!bytes.ok() || bytes->view().ends_with(kTableMagic) ||
      !ParseTextProto(bytes->view(), state).ok() || state.model_checkpoint_path().empty()) {
    return std::nullopt;
  }
  std::string latest = state.model_checkpoint_path();
  std::ranges::replace(latest, '\\', '/');  // It may have been trained on Windows.
  return latest;
}

StatusOr<CheckpointPath> SearchFolder(const fs::path& folder) {
  if (const std::optional<fs::path> latest = LatestNamedBy(folder / "checkpoint")) {
    // It often holds the path that the folder had on another machine.
    if (auto found = AtPrefix(folder / latest->filename())) return *found;
    if (auto found = AtPrefix(folder / *latest)) {
      FileAccess inside;
      inside.Allow(folder.string());
      if (inside.Resolve(fs::absolute(found->name).parent_path().string()).ok()) return *found;
      return PermissionDenied("'", (folder / "checkpoint").string(), "' names '", latest->string(),
                              "', which is outside its folder; to use that, give its own path");
    }
  }
  if (const fs::path prefix = folder / "variables/variables"; auto found = AtPrefix(prefix)) {
    return *found;
  }
  const std::set<std::string> prefixes = PrefixesIn(folder);
  THAW_REQUIRE(prefixes.size() <= 1, "the folder has several checkpoints; name one of ",
               Join(prefixes, ", "));
  if (auto found = prefixes.empty() ? std::nullopt : AtPrefix(*prefixes.begin())) return *found;
  return NotFound("the folder '", folder.string(), "' has no checkpoint");
}

StatusOr<CheckpointPath> InFolder(const fs::path& folder) {
  THAW_ASSIGN_OR_RETURN(CheckpointPath found, SearchFolder(folder));
  found.searched_folder = folder.empty() ? "." : folder;
  return found;
}

}  // namespace

std::string DataShardName(std::string_view prefix, int shard, int num_shards) {
  return absl::StrCat(std::string(prefix), ".data-", absl::Dec(shard, absl::kZeroPad5), "-of-",
                      absl::Dec(num_shards, absl::kZeroPad5));
}

bool IsDataShardName(std::string_view path) {
  return WithoutSuffix(path, kV2ShardSuffix).has_value();
}

StatusOr<CheckpointPath> FindCheckpoint(std::string_view path) {
  THAW_REQUIRE(path.find('\0') == std::string_view::npos, "a file name holds a NUL byte");
  const fs::path given = path;
  if (IsFile(Cat(path, ".index"))) return CheckpointPath{given};
  std::error_code error;
  if (fs::is_directory(given, error)) return InFolder(given);
  if (given.filename() == "checkpoint" && LatestNamedBy(given))
    return InFolder(given.parent_path());
  const std::string prefix = PrefixOf(given);
  if (auto found = AtPrefix(prefix)) return *found;
  if (IsFile(given) && given.extension() != ".meta") {
    return NotFound("the checkpoint lacks its file '", prefix, ".index'");
  }
  const std::set<std::string> present = PrefixesIn(given.parent_path());
  return NotFound("there is no checkpoint at '", prefix, "'",
                  present.empty() ? "" : Cat("; its folder has ", Join(present, ", ")));
}

}  // namespace thaw::impl
