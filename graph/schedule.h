#ifndef THAW_GRAPH_SCHEDULE_H_
#define THAW_GRAPH_SCHEDULE_H_

#include <vector>

#include "graph/graph.h"

namespace thaw::impl {

// A node, or else a whole loop with its own order.
struct ScheduleItem {
  Node* node = nullptr;
  const Loop* loop = nullptr;
  std::vector<ScheduleItem> body;
};

// The order in which a structured, tidy graph runs. It is the graph's own, which finishes
// one result before it starts the next, except that whatever writes state comes as late as
// its edges allow: a read that no edge orders then sees the old value, as it nearly always
// does in TensorFlow. A change to a list likewise waits for its readers, and so needs no copy.
StatusOr<std::vector<ScheduleItem>> Schedule(const Graph& graph);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_SCHEDULE_H_
