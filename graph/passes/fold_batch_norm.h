#ifndef THAW_GRAPH_PASSES_FOLD_BATCH_NORM_H_
#define THAW_GRAPH_PASSES_FOLD_BATCH_NORM_H_

#include "core/thread_pool.h"
#include "graph/graph.h"

namespace thaw::impl {

// Where constants scale and shift each channel of a product with constant weights, as batch
// normalisation does for inference, moves the scales into the weights and leaves one addition.
Status FoldBatchNorm(Graph& graph, ThreadPool& pool);

}  // namespace thaw::impl

#endif  // THAW_GRAPH_PASSES_FOLD_BATCH_NORM_H_
