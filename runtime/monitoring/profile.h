// Where the time of a run goes.
#ifndef THAW_RUNTIME_MONITORING_PROFILE_H_
#define THAW_RUNTIME_MONITORING_PROFILE_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/session.h"

namespace thaw::impl {

// A node, a copy between devices, or all of one op on one device. Figures are for one run.
struct ProfileRow {
  std::string name;                // For a copy, the node whose value it moves. Empty for an op.
  std::string op;                  // "MatMul", or "copy to GPU:0".
  std::vector<std::string> fused;  // The other nodes whose work it does.
  std::string device;
  double seconds = 0;
  double calls = 0;
  double flops = 0;  // Zero where the op has no count.
  double copied_bytes = 0;
};

// One call of a node in the first measured run, or a stretch of calls that were left out.
struct TraceEvent {
  int row = -1;  // In Profile::nodes; negative for such a stretch.
  double start = 0;
  double seconds = 0;
  int64_t calls = 1;
};

struct Profile {
  int64_t runs = 0;
  double run_seconds = 0;   // The median of runs that nothing observed.
  double node_seconds = 0;  // The sum over `nodes`.
  bool waits_for_gpu = false;
  bool is_simulated = false;      // The GPUs are.
  std::vector<ProfileRow> nodes;  // Both have the slowest first.
  std::vector<ProfileRow> ops;
  std::vector<TraceEvent> trace;
};

// Warms up, and then runs `runs` times as usual and as often node by node. Without `runs`, each
// half takes about a second. Leaves `is_simulated` to whoever opened the devices.
StatusOr<Profile> MeasureProfile(Session& session, Callable& callable,
                                 std::span<const Tensor> feeds, std::optional<int64_t> runs);

// With as many of the slowest nodes and ops as fit on a screen.
std::vector<std::string> ProfileLines(const Profile& profile);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_MONITORING_PROFILE_H_
