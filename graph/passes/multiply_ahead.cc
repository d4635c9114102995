#include "graph/passes/multiply_ahead.h"

#include <optional>
#include <utility>
#include <vector>

#include "core/convert.h"
#include "graph/guard.h"
#include "graph/passes/product_node.h"

namespace thaw::impl {
namespace {

// A value that looks like `sequence[index]`. It need not be: the kernel compares the two.
struct SequenceItem {
  static std::optional<SequenceItem> Match(const Node& read) {
    if (read.Is("TensorListGetItem") && read.inputs[0].node->Is("TensorListFromTensor")) {
      return SequenceItem{read.inputs[0].node->inputs[0], read.inputs[1]};
    }
    if (read.Is("TensorArrayReadV3") && read.inputs[2].node->Is("TensorArrayScatterV3")) {
      return SequenceItem{read.inputs[2].node->inputs[2], read.inputs[1]};
    }
    if (read.Is("StridedSlice")) return SequenceItem{read.inputs[0], read.inputs[1]};
    return std::nullopt;
  }

  bool IsKnownBefore(const Loop* loop) const {
    return sequence.dtype() == DType::kFloat && index.dtype() == DType::kInt32 &&
           !IsWithin(sequence.node->loop, loop);
  }

  Value sequence;
  Value index;
};

bool JoinsTwoMatrices(const Node& node) {
  if (!node.Is("ConcatV2") || node.inputs.size() != 3) return false;
  const Tensor* axis = node.inputs[2].constant();
  return axis != nullptr && axis->rank() == 0 && (IntAt(*axis) == 1 || IntAt(*axis) == -1);
}

bool TryMultiplyingAhead(Graph& graph, const Consumers& consumers, Node& product) {
  constexpr int64_t kLeastWeights = 4 << 10;
  const Tensor* weights = product.loop == nullptr ? nullptr : WeightsOfDenseLayer(product);
  if (weights == nullptr || weights->size() < kLeastWeights) return false;
  const Node& operand = *product.inputs[0].node;
  const bool has_state = JoinsTwoMatrices(operand) && consumers.Sole(operand) != nullptr;
  const Value item = has_state ? operand.inputs[0] : product.inputs[0];
  const std::optional<SequenceItem> source = SequenceItem::Match(*item.node);
  if (!source || !source->IsKnownBefore(product.loop)) return false;

  Attrs attrs = {{"N", Attr::Int(std::ssize(product.inputs) - 2)},
                 {"M", Attr::Int(has_state ? 1 : 0)},
                 {"T", Attr::Of(DType::kFloat)}};
  for (const char* name : {"curve", "alpha", "clamp"}) {
    if (product.attrs().Has(name)) attrs.Set(name, product.attrs().Get(name));
  }
  std::vector<Value> inputs = product.inputs;
  inputs[0] = item;
  if (has_state) {
    inputs.push_back(operand.inputs[1]);
    product.controls.insert(product.controls.end(), operand.controls.begin(),
                            operand.controls.end());
    NoteAbsorbed(product, operand);
  }
  Node& store = *graph.AddLike(product, "_ProductsAhead", {}, {});
  store.call.name += "/ahead";
  store.loop = source->sequence.node->loop;
  store.guard = source->sequence.node->guard;
  inputs.insert(inputs.end(), {source->sequence, source->index, store.output()});
  graph.Rewrite(product, "_MatMulAhead", std::move(attrs), std::move(inputs));
  return true;
}

}  // namespace

Status MultiplyAhead(Graph& graph) {
  if (graph.registry().FindOp("_MatMulAhead") == nullptr) return OkStatus();
  const Consumers consumers(graph);
  bool changed = false;
  for (Node* node : std::vector(graph.nodes())) {
    changed = TryMultiplyingAhead(graph, consumers, *node) || changed;
  }
  return changed ? graph.Tidy() : OkStatus();
}

}  // namespace thaw::impl
