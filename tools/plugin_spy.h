// Takes trials from a run of a real model.
#ifndef THAW_TOOLS_PLUGIN_SPY_H_
#define THAW_TOOLS_PLUGIN_SPY_H_

#include <set>
#include <string>
#include <vector>

#include "tools/conversion_flags.h"
#include "tools/plugin_trial.h"

namespace thaw::impl {

class SpyFlags {
 public:
  void AddTo(std::vector<Flag>& flags);
  Status Check() const;
  bool has_model() const { return !model_.empty(); }

  // What the first few nodes of each of `ops` were given, also inside loops and functions.
  // The trials point into `registry`.
  StatusOr<std::vector<OpTrial>> Watch(const Registry& registry,
                                       const std::set<std::string>& ops) const;

 private:
  std::string model_;
  std::vector<std::string> feeds_;
  std::vector<std::string> archives_;
  std::vector<std::string> fetches_;
  RestoreFlags restore_;
};

}  // namespace thaw::impl

#endif  // THAW_TOOLS_PLUGIN_SPY_H_
