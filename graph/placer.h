// Chooses a device and a kernel for each node.
#ifndef THAW_GRAPH_PLACER_H_
#define THAW_GRAPH_PLACER_H_

#include <optional>
#include <span>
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

struct Placement {
  int device = 0;  // In the list that Place was given.
  const KernelDef* kernel = nullptr;
  std::string_view reason;
};

// Returns a Placement for each node, by id. A node goes to the device that it is pinned
// to, where that exists and has a kernel for it, and otherwise to the first of `devices`
// that has one. With `strict`, a pin that cannot be met is an error. An error lists every
// node that has no place.
StatusOr<std::vector<Placement>> Place(const Graph& graph, std::span<const DeviceName> devices,
                                       bool strict);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PLACER_H_
