#ifndef THAW_GRAPH_PASSES_MARK_LSTM_READERS_H_
#define THAW_GRAPH_PASSES_MARK_LSTM_READERS_H_

#include "graph/graph.h"

namespace thaw::impl {

// Sets `_only_h_and_last_cs` on each BlockLSTM of which nothing is read but `h`, and `cs` at step
// `seq_len_max - 1` or later. That is all that cuDNN gives, and a kernel cannot see its readers.
void MarkLstmReaders(Graph& graph);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_MARK_LSTM_READERS_H_
