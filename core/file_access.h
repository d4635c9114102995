// Which files the ops of a graph may open.
#ifndef THAW_CORE_FILE_ACCESS_H_
#define THAW_CORE_FILE_ACCESS_H_

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "core/status.h"

namespace thaw::impl {

// A model may come from a stranger, so a path inside it reaches only the model's
// folder and the places that the caller has allowed. Safe from several threads.
class FileAccess {
 public:
  // Allows a file, or a folder and all below it.
  void Allow(std::string_view path);

  // The real path, with `..` and links resolved, or PERMISSION_DENIED. The file need
  // not exist. A relative path is tried in the working folder, then in the allowed ones.
  StatusOr<std::string> Resolve(std::string_view path) const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> allowed_;
};

}  // namespace thaw::impl

#endif  // THAW_CORE_FILE_ACCESS_H_
