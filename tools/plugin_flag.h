#ifndef THAW_TOOLS_PLUGIN_FLAG_H_
#define THAW_TOOLS_PLUGIN_FLAG_H_

#include <string>
#include <vector>

#include "api/internal/plugin_loader.h"
#include "tools/subcommand.h"

namespace thaw::impl {

class PluginFlag {
 public:
  void AddTo(std::vector<Flag>& flags) {
    flags.push_back({"--plugin", &paths_, "FILE", "Load a library of custom ops or kernels"});
  }

  Status Load() const {
    for (const std::string& path : paths_) THAW_RETURN_IF_ERROR(LoadPlugin(path));
    return OkStatus();
  }

 private:
  std::vector<std::string> paths_;
};

}  // namespace thaw::impl

#endif  // THAW_TOOLS_PLUGIN_FLAG_H_
