#include "core/file_access.h"

#include <algorithm>
#include <filesystem>

namespace thaw::impl {
namespace {

namespace fs = std::filesystem;

// Empty where the path cannot be followed.
fs::path RealPath(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  return real.has_filename() ? real : real.parent_path();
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
    return PermissionDenied(
        "the graph may not open '", path,
        "': it is outside the allowed paths; the model's own folder is allowed for reading");
  }
  for (const fs::path& candidate : candidates) {
    std::error_code error;
    if (fs::exists(candidate, error)) return candidate.string();
  }
  return candidates.front().string();
}

}  // namespace thaw::impl
