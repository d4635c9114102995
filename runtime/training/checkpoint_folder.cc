#include "runtime/training/checkpoint_folder.h"

#include <dirent.h>
#include <sys/file.h>

#include <cerrno>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <map>

#include "core/io/checkpoint_path.h"
#include "core/io/checkpoint_writer.h"

namespace thaw::impl {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStepPrefix = "step-";

// For each step that has files, from the last: whether its checkpoint is whole. The index, which
// is written last, shows that.
std::map<int64_t, bool, std::greater<>> SavedSteps(const std::string& folder) {
  std::map<int64_t, bool, std::greater<>> steps;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(kStepPrefix)) continue;
    int64_t step = -1;
    std::from_chars(name.data() + kStepPrefix.size(), name.data() + name.size(), step);
    if (step >= 0) steps[step] |= name == Cat(kStepPrefix, step, ".index");
  }
  return steps;
}

}  // namespace

StatusOr<CheckpointFolder> CheckpointFolder::Open(std::string path) {
  std::error_code error;
  fs::create_directories(path, error);
  DIR* handle = error ? nullptr : opendir(path.c_str());
  if (handle == nullptr) {
    return PermissionDenied("cannot use '", path, "' as a folder for checkpoints: ",
                            error ? error.message() : std::strerror(errno));
  }
  CheckpointFolder folder;
  folder.lock_ = std::shared_ptr<DIR>(handle, closedir);
  // Some network file systems have no locks, which is no reason to refuse.
  if (flock(dirfd(handle), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return FailedPrecondition("another run is training in '", path, "'");
  }
  folder.path_ = std::move(path);
  return folder;
}

std::string CheckpointFolder::PrefixFor(int64_t step) const {
  return fs::path(path_) / Cat(kStepPrefix, step);
}

StatusOr<std::optional<std::string>> CheckpointFolder::FindLatest() const {
  // The file "checkpoint" is one behind after a kill between the two, so it comes second.
  for (const auto& [step, is_whole] : SavedSteps(path_)) {
    if (is_whole) return PrefixFor(step);
  }
  const StatusOr<CheckpointPath> found = FindCheckpoint(path_);
  if (absl::IsNotFound(found.status())) return std::nullopt;
  THAW_RETURN_IF_ERROR(found.status());
  return found->name;
}

void CheckpointFolder::Prune(int64_t step, int64_t older) const {
  for (const auto& [saved, is_whole] : SavedSteps(path_)) {
    if (saved >= step || (is_whole && older-- > 0)) continue;
    RemoveCheckpoint(PrefixFor(saved));
  }
}

}  // namespace thaw::impl
