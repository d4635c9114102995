#ifndef THAW_GRAPH_PASSES_TRIM_RNNS_H_
#define THAW_GRAPH_PASSES_TRIM_RNNS_H_

#include "graph/graph.h"

namespace thaw::impl {

// Tells recurrent kernels, which cannot see their readers, what they need not compute.
// - A CudnnRNN without dropout stops training where nothing reads its reserve space.
// - A BlockLSTM gets `_only_h_and_last_cs` where nothing is read but `h`, and `cs` at step
//   `seq_len_max - 1` or later. That is all that cuDNN gives.
void TrimRnns(Graph& graph);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_TRIM_RNNS_H_
