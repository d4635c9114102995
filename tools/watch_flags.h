// The flags of the checks that watch a run, for `thaw run` and `thaw train`.
#ifndef THAW_TOOLS_WATCH_FLAGS_H_
#define THAW_TOOLS_WATCH_FLAGS_H_

#include <string>
#include <vector>

#include "runtime/session.h"
#include "tools/subcommand.h"

namespace thaw::impl {

struct WatchFlags {
  // All but --compare-devices, which only `thaw run` has.
  void AddTo(std::vector<Flag>& flags);
  Status Check() const;
  SessionOptions Apply(SessionOptions options) const;
  // What the session's check has to say of its latest run: JSON, or the notes of one that passed.
  void PrintReport(const Session& session, bool has_passed) const;

  bool check_numerics = false;
  bool compare_devices = false;
  std::string save_replay;
  bool json = false;
};

}  // namespace thaw::impl

#endif  // THAW_TOOLS_WATCH_FLAGS_H_
