#include "graph/passes/trim_rnns.h"

#include <algorithm>
#include <optional>

#include "core/convert.h"

namespace thaw::impl {
namespace {

bool IsSingleInt(Value value, int64_t wanted) {
  const Tensor* tensor = value.constant();
  return tensor != nullptr && tensor->size() == 1 && kIndices.contains(tensor->dtype()) &&
         IntAt(*tensor) == wanted;
}

// cs[-1]
bool SlicesLastStep(const Node& reader) {
  if (!reader.Is("StridedSlice")) return false;
  const Attrs& attrs = reader.attrs();
  return IsSingleInt(reader.inputs[1], -1) && IsSingleInt(reader.inputs[3], 1) &&
         attrs.Int("shrink_axis_mask") == 1 && attrs.Int("begin_mask") == 0 &&
         attrs.Int("ellipsis_mask") == 0 && attrs.Int("new_axis_mask") == 0;
}

bool IsOneStep(Value value) {
  if (const Tensor* tensor = value.constant()) return tensor->rank() > 0 && tensor->dim(0) == 1;
  return value.node->Is("ExpandDims") && IsSingleInt(value.node->inputs[1], 0);
}

// concat([[first], cs])[lengths[0], 0], where seq_len_max is max(lengths): how LSTMBlockFusedCell
// finds the final state of a batch of one, as in a streaming recogniser.
bool GathersFinalState(const Node& concat, const Node& lstm, const Consumers& consumers) {
  if (!concat.Is("ConcatV2") || concat.inputs.size() != 3 || !IsOneStep(concat.inputs[0]) ||
      !IsSingleInt(concat.inputs[2], 0)) {
    return false;
  }
  return std::ranges::all_of(consumers.Of(concat), [&](const Node* gather) {
    if (!gather->Is("GatherNd")) return false;
    const Node& pack = *gather->inputs[1].node;
    const Node* longest = lstm.inputs[0].node;
    if (longest->Is("Cast")) longest = longest->inputs[0].node;
    return pack.Is("Pack") && pack.inputs.size() == 2 && IsSingleInt(pack.inputs[1], 0) &&
           pack.attrs().Int("axis") == 1 && longest->Is("Max") &&
           longest->inputs[0] == pack.inputs[0];
  });
}

bool ReadsOnlyHAndLastState(const Node& reader, const Node& lstm, const Consumers& consumers) {
  constexpr int kState = 1;
  constexpr int kHidden = 6;
  return std::ranges::all_of(reader.inputs, [&](Value input) {
    if (input.node != &lstm || input.port == kHidden) return true;
    return input.port == kState && (reader.Is(kShapeOnly) || SlicesLastStep(reader) ||
                                    GathersFinalState(reader, lstm, consumers));
  });
}

bool IsBlockLstm(const Node& node) { return node.Is("BlockLSTM") || node.Is("BlockLSTMV2"); }

bool TrainsOnlyToReserve(const Node& node) {
  return (node.Is("CudnnRNN") || node.Is("CudnnRNNV2") || node.Is("CudnnRNNV3")) &&
         node.attrs().Float("dropout") == 0;
}

bool ReadsReserve(const Node& reader, Node& rnn) {
  constexpr int kReserve = 3;
  return std::ranges::count(reader.inputs, rnn.output(kReserve)) > 0;
}

}  // namespace

void TrimRnns(Graph& graph) {
  std::optional<Consumers> consumers;
  for (Node* node : graph.nodes()) {
    if (!IsBlockLstm(*node) && !TrainsOnlyToReserve(*node)) continue;
    if (!consumers) consumers.emplace(graph);
    const auto needs_all = [&](const Node* reader) {
      return IsBlockLstm(*node) ? !ReadsOnlyHAndLastState(*reader, *node, *consumers)
                                : ReadsReserve(*reader, *node);
    };
    if (std::ranges::any_of(consumers->Of(*node), needs_all)) continue;
    if (IsBlockLstm(*node)) {
      node->call.attrs.Set("_only_h_and_last_cs", Attr::Of(true));
    } else {
      node->call.attrs.Set("is_training", Attr::Of(false));
    }
  }
}

}  // namespace thaw::impl
