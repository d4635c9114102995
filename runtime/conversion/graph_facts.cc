#include "runtime/conversion/graph_facts.h"

#include <algorithm>
#include <array>

#include "graph/shape_inference.h"

namespace thaw::impl {
namespace {

template <typename T>
T AttrOr(const NodeDef& node, std::string_view name, T otherwise) {
  const Attr* attr = node.attrs.Find(name);
  return attr == nullptr ? otherwise : attr->get<T>();
}

bool IsSumNode(const NodeDef& node) {
  return node.op == "Add" || node.op == "AddV2" || node.op == "BiasAdd";
}

bool IsMulNode(const NodeDef& node) { return node.op == "Mul"; }

std::optional<LstmFacts> FusedLstmFacts(const Dataflow::Use& use) {
  const NodeDef& node = *use.node;
  if (node.op == "NativeLstm2" && use.input == 1) return LstmFacts{"cifo"};
  if (node.op == "BlockLSTMV2" && use.input == 4) {
    return LstmFacts{"ifco", 0, std::max(AttrOr(node, "cell_clip", 0.0F), 0.0F)};
  }
  if ((node.op == "LSTMBlockCell" && use.input == 3) ||
      (node.op == "BlockLSTM" && use.input == 4)) {
    return LstmFacts{"icfo", AttrOr(node, "forget_bias", 1.0F),
                     std::max(AttrOr(node, "cell_clip", 3.0F), 0.0F)};
  }
  return std::nullopt;
}

// One quarter of the product, on its way to `c' = f * c + i * candidate`.
struct GateTrail {
  const NodeDef* activation = nullptr;
  double added = 0;  // Before the activation.
};

GateTrail FollowGate(const Dataflow& flow, const NodeDef& node, int port, bool may_add = true) {
  for (const Dataflow::Use& use : flow.UsesOf(node, port)) {
    if (use.node->op == "Sigmoid" || use.node->op == "Tanh") return {use.node};
    if (!may_add || !IsSumNode(*use.node)) continue;
    if (const std::optional<double> added = flow.NumberAt(*use.node, 1 - use.input)) {
      return {FollowGate(flow, *use.node, 0, false).activation, *added};
    }
  }
  return {};
}

// Whether a node of some kind takes both `a` and `b`.
bool MeetIn(const Dataflow& flow, const NodeDef& a, const NodeDef& b,
            bool (*is_kind)(const NodeDef&)) {
  const std::vector<Dataflow::Use> others = flow.UsesOf(b);
  return std::ranges::any_of(flow.UsesOf(a), [&](const Dataflow::Use& use) {
    return is_kind(*use.node) && std::ranges::count(others, use.node, &Dataflow::Use::node) > 0;
  });
}

char SigmoidGateLetter(const Dataflow& flow, const NodeDef& gate, const NodeDef& candidate) {
  if (MeetIn(flow, gate, candidate, IsMulNode)) return 'i';
  for (const Dataflow::Use& kept : flow.UsesOf(gate)) {
    for (const Dataflow::Use& written : flow.UsesOf(candidate)) {
      if (!IsMulNode(*kept.node) || !IsMulNode(*written.node)) continue;
      if (MeetIn(flow, *kept.node, *written.node, IsSumNode)) return 'f';
    }
  }
  return 'o';
}

std::optional<LstmFacts> SplitLstmFacts(const Dataflow& flow, const NodeDef& split) {
  std::array<GateTrail, 4> gates;
  const NodeDef* candidate = nullptr;
  for (int port = 0; port < gates.size(); ++port) {
    gates[port] = FollowGate(flow, split, port);
    if (gates[port].activation == nullptr) return std::nullopt;
    if (gates[port].activation->op == "Tanh") candidate = gates[port].activation;
  }
  if (candidate == nullptr) return std::nullopt;
  LstmFacts facts;
  for (const GateTrail& gate : gates) {
    const bool is_candidate = gate.activation->op == "Tanh";
    facts.order += is_candidate ? 'c' : SigmoidGateLetter(flow, *gate.activation, *candidate);
    if (facts.order.back() == 'f') facts.forget_bias = gate.added;
    if (facts.order.back() != 'f' && gate.added != 0) return std::nullopt;
  }
  if (!std::ranges::is_permutation(facts.order, std::string_view("ifco"))) return std::nullopt;
  return facts;
}

// Looks for the split into gates, past the sums with the bias and with the input's product.
std::optional<LstmFacts> UnfusedLstmFacts(const Dataflow& flow, const NodeDef& node, int sums) {
  for (const Dataflow::Use& use : flow.UsesOf(node)) {
    std::optional<LstmFacts> facts;
    if (use.node->op == "Split" && AttrOr<int64_t>(*use.node, "num_split", 0) == 4) {
      facts = SplitLstmFacts(flow, *use.node);
    } else if (IsSumNode(*use.node) && sums > 0) {
      facts = UnfusedLstmFacts(flow, *use.node, sums - 1);
    }
    if (facts) return facts;
  }
  return std::nullopt;
}

RnnLayout LayoutInAttrs(const NodeDef& node) {
  const auto mode = AttrOr<std::string>(node, "rnn_mode", "lstm");
  RnnLayout layout;
  if (mode == "gru") layout.mode = RnnMode::kGru;
  if (mode == "rnn_tanh") layout.mode = RnnMode::kTanh;
  if (mode == "rnn_relu") layout.mode = RnnMode::kRelu;
  layout.directions = AttrOr<std::string>(node, "direction", "") == "bidirectional" ? 2 : 1;
  layout.projection = AttrOr<int64_t>(node, "num_proj", 0);
  return layout;
}

std::optional<RnnLayout> CheckedLayout(RnnLayout layout, const NodeDef& node) {
  const auto mode = AttrOr<std::string>(node, "input_mode", "linear_input");
  layout.skips_input =
      mode == "skip_input" || (mode == "auto_select" && layout.inputs == layout.units);
  return layout.Check().ok() ? std::optional(layout) : std::nullopt;
}

// The ops that size, pack and unpack a buffer take the three sizes first.
std::optional<RnnLayout> LayoutInInputs(const Dataflow& flow, const NodeDef& node) {
  if (!node.op.starts_with("CudnnRNNParams") && !node.op.starts_with("CudnnRNNCanonical")) {
    return std::nullopt;
  }
  const auto size = [&](int input) -> int64_t {
    const double value = flow.NumberAt(node, input).value_or(0);
    return value > 0 && value < 0x1p31 ? value : 0;
  };
  RnnLayout layout = LayoutInAttrs(node);
  layout.layers = size(0);
  layout.units = size(1);
  layout.inputs = size(2);
  return CheckedLayout(layout, node);
}

std::optional<RnnLayout> LayoutInValue(const Dataflow& flow, const NodeDef& assign) {
  constexpr int kMostSteps = 6;  // Enough for a scaled random tensor of the right size.
  const NodeDef* node = flow.SourceOf(assign, 1);
  for (int step = 0; step < kMostSteps && node != nullptr; ++step) {
    if (const auto layout = LayoutInInputs(flow, *node)) return layout;
    node = flow.SourceOf(*node, 0);
  }
  return std::nullopt;
}

std::optional<RnnLayout> LayoutInShapes(const Dataflow& flow, const Registry& registry,
                                        const NodeDef& rnn, const NodeDef& variable) {
  const std::vector<TensorType> types =
      InferTypes(flow.graph(), registry, std::span(rnn.inputs).first(3));
  RnnLayout layout = LayoutInAttrs(rnn);
  layout.inputs = types[0].shape.dim(2);
  layout.units = types[layout.projection > 0 ? 2 : 1].shape.dim(2);
  const int64_t cells = types[1].shape.dim(AttrOr(rnn, "time_major", true) ? 0 : 1);
  layout.layers = cells / layout.directions;
  if (cells != kUnknown) return CheckedLayout(layout, rnn);
  // Each further layer adds the same number of elements.
  layout.layers = 1;
  const std::optional<RnnLayout> one = CheckedLayout(layout, rnn);
  layout.layers = 2;
  const std::optional<RnnLayout> two = CheckedLayout(layout, rnn);
  const int64_t size = AttrOr(variable, "shape", PartialShape()).dim(0);
  if (!one || !two || size == kUnknown) return std::nullopt;
  layout.layers = 1 + (size - one->size()) / (two->size() - one->size());
  return CheckedLayout(layout, rnn);
}

}  // namespace

std::optional<LstmFacts> ReadLstmFacts(const Dataflow& flow, const NodeDef& variable) {
  for (const Dataflow::Use& use : flow.UsesOf(variable)) {
    const bool is_product = use.node->op == "MatMul" && use.input == 1;
    auto facts = is_product ? UnfusedLstmFacts(flow, *use.node, 2) : FusedLstmFacts(use);
    if (facts) return facts;
  }
  return std::nullopt;
}

std::optional<RnnLayout> ReadBufferLayout(const Dataflow& flow, const Registry& registry,
                                          const NodeDef& variable) {
  const NodeDef* rnn = nullptr;
  std::optional<RnnLayout> layout;
  for (const Dataflow::Use& use : flow.UsesOf(variable)) {
    const NodeDef& node = *use.node;
    if (use.input == 3 && (node.op == "CudnnRNN" || node.op.starts_with("CudnnRNNV"))) rnn = &node;
    if (!layout && use.input == 3) layout = LayoutInInputs(flow, node);
    if (!layout && use.input == 0 && IsAssignNode(node)) layout = LayoutInValue(flow, node);
  }
  // An optimiser's slot may be sized as the buffer is, but no such op reads it.
  if (rnn == nullptr) return std::nullopt;
  return layout ? layout : LayoutInShapes(flow, registry, *rnn, variable);
}

}  // namespace thaw::impl
