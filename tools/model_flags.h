// The flags that subcommands share.
#ifndef THAW_TOOLS_MODEL_FLAGS_H_
#define THAW_TOOLS_MODEL_FLAGS_H_

#include <memory>
#include <string>
#include <vector>

#include "runtime/session.h"
#include "tools/plugin_flag.h"
#include "tools/subcommand.h"

namespace thaw::impl {

// Which model to read, and the plugins that it needs.
class ModelFlags {
 public:
  void AddTo(std::vector<Flag>& flags);
  StatusOr<std::shared_ptr<const Model>> Load() const;
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::string tags_;
  PluginFlag plugins_;
};

// How to run it.
class SessionFlags {
 public:
  void AddTo(std::vector<Flag>& flags);
  SessionOptions Options() const;
  StatusOr<std::unique_ptr<Session>> Open(std::shared_ptr<const Model> model) const;

 private:
  SessionOptions options_;
  bool no_optimize_ = false;
};

// `thaw NAME` with these flags as they were given, for a shell.
std::string SpellCommand(std::string_view name, ModelFlags model, SessionFlags session);

}  // namespace thaw::impl

#endif  // THAW_TOOLS_MODEL_FLAGS_H_
