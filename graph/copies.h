// Where the values of a placed graph are, and the copies that bring them to their readers.
#ifndef THAW_GRAPH_COPIES_H_
#define THAW_GRAPH_COPIES_H_

#include <span>
#include <vector>

#include "graph/graph.h"
#include "graph/placer.h"

namespace thaw::impl {

// A memory is the index of a device other than the CPU, or one of these.
inline constexpr int kHostMemory = -1;
inline constexpr int kAnyMemory = -2;  // For an input that is taken wherever it is.

// It refers to its arguments, which may grow.
class MemoryMap {
 public:
  MemoryMap(const std::vector<Placement>& placements, std::span<const DeviceName> devices)
      : placements_(placements), devices_(devices) {}

  // Strings and handles are always on the host. A constant is wherever it is read.
  int OfOutput(const Value& value) const;
  int OfInput(const Node& node, int index) const;

 private:
  int OfNode(const Node& node) const;

  const std::vector<Placement>& placements_;
  std::span<const DeviceName> devices_;
};

// Adds one `_Copy` node for each value and each other memory in which it is read, outside
// every loop in which the value does not change. `placements` grows with the graph.
Status InsertCopies(Graph& graph, std::vector<Placement>& placements,
                    std::span<const DeviceName> devices);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_COPIES_H_
