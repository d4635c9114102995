// What a graph knows about a recurrent layer and its checkpoint does not.
#ifndef THAW_RUNTIME_CONVERSION_GRAPH_FACTS_H_
#define THAW_RUNTIME_CONVERSION_GRAPH_FACTS_H_

#include <optional>
#include <string>

#include "core/rnn_layout.h"
#include "runtime/conversion/dataflow.h"

namespace thaw::impl {

struct LstmFacts {
  std::string order;  // As in CellStorage.
  double forget_bias = 0;
  double cell_clip = 0;  // Zero for none.
};

// How the graph uses the variable that multiplies an LSTM's state. Nothing unless that is a
// standard LSTM, with three sigmoids and a tanh.
std::optional<LstmFacts> ReadLstmFacts(const Dataflow& flow, const NodeDef& variable);

// Nothing unless the variable is the buffer of a CudnnRNN op, and the graph gives its sizes.
std::optional<RnnLayout> ReadBufferLayout(const Dataflow& flow, const Registry& registry,
                                          const NodeDef& variable);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_CONVERSION_GRAPH_FACTS_H_
