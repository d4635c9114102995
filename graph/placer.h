// Chooses a device and a kernel for each node. docs/placement.md has the rules.
#ifndef THAW_GRAPH_PLACER_H_
#define THAW_GRAPH_PLACER_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/device.h"
#include "graph/graph.h"
#include "graph/pin.h"

namespace thaw::impl {

struct PlacementOptions {
  // Pins and colocations that cannot be met are problems. Otherwise they are hints.
  bool strict = false;
  // A few cheap nodes stay on the host, where copying for them would cost more than they do.
  bool weigh_copies = false;
  // For judging TensorFlow's kernels, with `strict`: shape arithmetic needs a kernel where it is
  // pinned, and lists may move between devices.
  bool as_tensorflow = false;
  // Where given, a variable stays on the GPU that holds its value.
  SessionState* state = nullptr;
};

struct Placement {
  int device = 0;  // In the list that Place was given.
  const KernelDef* kernel = nullptr;
  std::string_view reason;  // "{}" stands for the name of `cause`.
  const Node* cause = nullptr;
};

// "it follows its input 'dense/MatMul'"
std::string ReasonOf(const Placement& placement);

// Why two nodes must be on one device.
enum class Tie : uint8_t { kReference, kResource, kVariant, kPrivateInput, kColocation };

struct PlacementProblem {
  enum class Kind : uint8_t {
    kNoKernel,        // No device has a kernel for `node`.
    kBadPin,          // Its pin is not the name of a device.
    kRemotePin,       // Its pin names another process of a cluster.
    kNoSuchDevice,    // Its pin matches no device.
    kNoKernelAtPin,   // It has no kernel where the pin of `origin`, which may be itself, puts it.
    kPinsConflict,    // Its pin contradicts that of `origin`.
    kNoCommonDevice,  // It has no kernel on the only devices that have one for `origin`.
  };
  struct Step {
    Tie tie;  // To the step before, or else to `origin`.
    const Node* node;
  };

  Kind kind;
  const Node* node = nullptr;  // The one at fault.
  const Node* origin = nullptr;
  std::string pin;  // That of `origin`, which may be the pin of a leader that it is colocated with.
  // The shortest way from `origin` to `node`; empty where they are the same. Of a very long way,
  // only the end.
  std::vector<Step> chain;
  bool is_chain_cut = false;
  // Where a kernel is missing: on which type of device, and why each of the op's would not do.
  std::string device_type;
  KernelLookup lookup;
};

struct PlacementReport {
  std::vector<Placement> placements;  // By node id. Where there are problems, only a guess.
  std::vector<PlacementProblem> problems;
};

// Takes a graph before or after StructureControlFlow, and asks only `graph.registry()` about
// kernels. `devices` are up to 63 GPUs in order of preference, and then the host.
PlacementReport TryToPlace(const Graph& graph, std::span<const DeviceName> devices,
                           const PlacementOptions& options);

// "cannot place node 'a' (Op): ...", with a line for each step of the chain.
std::string Describe(const PlacementProblem& problem, std::span<const DeviceName> devices);

// The placements of TryToPlace, or an error that lists its problems.
StatusOr<std::vector<Placement>> Place(const Graph& graph, std::span<const DeviceName> devices,
                                       const PlacementOptions& options);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PLACER_H_
