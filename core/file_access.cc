#include "core/file_access.h"

#include <algorithm>
#include <climits>
#include <filesystem>

namespace thaw::impl {
namespace {

namespace fs = std::filesystem;

// Walks `path` from `real`, which has no link in it. Unlike weakly_canonical, this also follows a
// link whose target is missing, and one that comes after "missing/..".
bool FollowLinks(const fs::path& path, fs::path& real, int& links_left) {
  for (const fs::path& part : path) {
    if (part.empty() || part == ".") continue;
    real = part == ".." ? real.parent_path() : real / part;
    std::error_code error;
    if (!fs::is_symlink(real, error)) continue;
    const fs::path target = fs::read_symlink(real, error);
    real = real.parent_path();
    if (error || --links_left < 0 || !FollowLinks(target, real, links_left)) return false;
  }
  return true;
}

// Empty where the path cannot be followed.
fs::path RealPath(const fs::path& path) {
  int links_left = 40;  // As in Linux.
  std::error_code error;
  fs::path real;
  return FollowLinks(fs::absolute(path, error), real, links_left) ? real : fs::path();
}

bool IsWithin(const fs::path& path, const fs::path& root) {
  return std::mismatch(root.begin(), root.end(), path.begin(), path.end()).first == root.end();
}

}  // namespace

void FileAccess::Allow(std::string_view path) {
  const std::string real = RealPath(path.empty() ? "." : path);
  const std::lock_guard lock(mutex_);
  if (!real.empty() && std::count(allowed_.begin(), allowed_.end(), real) == 0) {
    allowed_.push_back(real);
  }
}

StatusOr<std::string> FileAccess::Resolve(std::string_view path) const {
  THAW_REQUIRE(path.find('\0') == std::string_view::npos, "a file name holds a NUL byte");
  THAW_REQUIRE(path.size() < PATH_MAX, "a file name of ", path.size(), " bytes is too long");
  const std::lock_guard lock(mutex_);
  std::vector<fs::path> candidates = {RealPath(path)};
  if (fs::path(path).is_relative()) {
    for (const std::string& root : allowed_) {
      // To allow everything is not to say that "data/x" may mean "/data/x".
      if (root != "/") candidates.push_back(RealPath(fs::path(root) / path));
    }
  }
  std::erase_if(candidates, [&](const fs::path& candidate) {
    return std::none_of(allowed_.begin(), allowed_.end(),
                        [&](const std::string& root) { return IsWithin(candidate, root); });
  });
  if (candidates.empty()) {
    std::error_code error;
    const fs::path real = RealPath(path);
    const bool is_link = !real.empty() && real != fs::absolute(path, error).lexically_normal();
    return PermissionDenied("the graph may not open '", path, "': it ",
                            is_link ? Cat("leads to '", real.string(), "', which is") : "is",
                            " outside the model's folder and the allowed paths");
  }
  for (const fs::path& candidate : candidates) {
    std::error_code error;
    if (fs::exists(candidate, error)) return candidate.string();
  }
  return candidates.front().string();
}

}  // namespace thaw::impl
