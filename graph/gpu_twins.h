// Keras saves an LSTM or a GRU as two functions with one `api_implements`: a loop, which the model
// calls, and a twin that prefers a GPU and calls cuDNN. They do not always compute the same. A
// build of TensorFlow without CUDA leaves a GRU's gates in the wrong order, and in masked steps
// the loop may repeat its output where cuDNN gives zeros. So only a trial of both can choose.
#ifndef THAW_GRAPH_GPU_TWINS_H_
#define THAW_GRAPH_GPU_TWINS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "graph/graph.h"
#include "graph/model.h"

namespace thaw::impl {

// Two functions that take the same arguments, and whose first results should be the same.
struct TwinPair {
  const FunctionDef& standard;
  const FunctionDef& twin;
  std::vector<PartialShape> argument_shapes;
  int results = 0;
};

enum class Likeness : uint8_t { kNone, kSameShape, kSameValue };

// Returns a Likeness for each of the pair's results.
using TwinTrial = absl::FunctionRef<std::vector<Likeness>(const TwinPair&)>;

// Turns each call among `nodes` to its twin, unless it is pinned to the CPU or a result that
// is read would change. A call that saves values for a backward function turns together with
// that function's calls, or not at all. `nodes` must hold all the readers of its calls.
// Returns whether any call changed.
bool CallGpuTwins(Graph& graph, const GraphDef& library, std::span<Node* const> nodes,
                  TwinTrial trial);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_GPU_TWINS_H_
