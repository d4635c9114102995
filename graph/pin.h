// What a file says about where a node should run.
#ifndef THAW_GRAPH_PIN_H_
#define THAW_GRAPH_PIN_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/device.h"
#include "graph/graph.h"

namespace thaw::impl {

// What a node's `device` field asks for. Any part may be left out.
struct DevicePin {
  // Reads "/job:ps/task:0/device:GPU:1" and the older "/gpu:1". Nothing for any other text.
  static std::optional<DevicePin> Parse(std::string_view text);

  bool Matches(const DeviceName& device) const;

  std::string type;
  std::optional<int> index;
  bool is_remote = false;  // It names another process of a cluster.
};

// The pin of a node in a function's body: its own, with what that leaves open from the caller's.
std::string InheritPin(const std::string& own, const std::string& caller);

// The names after "loc:@" in `_class`: the leaders that a node asks to be colocated with.
std::vector<std::string_view> ColocationLeaders(const Attrs& attrs);

// A leader may be pruned, fed or folded, so each of its followers keeps a note of its pin.
struct PinnedLeader {
  std::string_view name;
  std::string_view pin;
};
void NoteLeader(Node& follower, const PinnedLeader& leader);
PinnedLeader LeaderOf(const Node& follower);  // Empty where there is no note.

// For a node that takes the place of another: its pin, its colocation and its function.
void CopyPin(const Node& from, Node& to);

// Whether the two may become one node.
bool HaveSamePin(const Node& a, const Node& b);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PIN_H_
