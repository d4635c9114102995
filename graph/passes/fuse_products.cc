#include "graph/passes/fuse_products.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/convert.h"
#include "graph/passes/product_node.h"
#include "graph/pin.h"

namespace thaw::impl {
namespace {

constexpr float kNoLimit = std::numeric_limits<float>::infinity();

// A constant that broadcasts to any product without changing its shape, and is not NaN.
std::optional<float> ScalarOf(Value value) {
  const Tensor* constant = value.constant();
  if (constant == nullptr || constant->dtype() != DType::kFloat || constant->size() != 1 ||
      constant->rank() > 2 || std::isnan(constant->scalar<float>())) {
    return std::nullopt;
  }
  return constant->scalar<float>();
}

void AbsorbPadding(const ProductNode& product) {
  Node& node = *product.node;
  const Node& pad = *node.inputs[0].node;
  const bool pads_zeros = pad.Is("Pad") || (pad.Is("PadV2") && ScalarOf(pad.inputs[2]) == 0.0F);
  if (!pads_zeros || !pad.controls.empty() || pad.loop != node.loop || pad.guard != node.guard ||
      !HaveSamePin(pad, node) || node.attrs().String("padding") != "VALID" ||
      !node.attrs().Ints("explicit_paddings").empty()) {
    return;
  }
  const Tensor* paddings = pad.inputs[1].constant();
  if (paddings == nullptr || paddings->shape() != Shape{4, 2}) return;
  const Shape amounts = ToDims(*paddings);
  for (int i = 0; i < amounts.rank(); ++i) {
    const bool is_spatial = i / 2 != 0 && i / 2 != (product.channels_first ? 1 : 3);
    if (amounts[i] < 0 || amounts[i] > (is_spatial ? std::numeric_limits<int32_t>::max() : 0))
      return;
  }
  node.call.attrs.Set("padding", Attr::String("EXPLICIT"));
  node.call.attrs.Set("explicit_paddings",
                      Attr::ListOf(std::vector(amounts.begin(), amounts.end())));
  NoteAbsorbed(node, pad);
  node.inputs[0] = pad.inputs[0];
}

// Gathers what follows one product: sums, then a curve, then clamps.
class TailMatcher {
 public:
  TailMatcher(Graph& graph, const Consumers& consumers, std::vector<bool>& taken,
              ProductNode product)
      : graph_(graph),
        consumers_(consumers),
        taken_(taken),
        product_(product),
        last_(product.node) {}

  void Fuse() {
    constexpr size_t kMostAddends = 2;  // A bias and a residual.
    broadcasts_ = !TakeNext(&TailMatcher::MatchAccumulation);
    while (broadcasts_ && addends_.size() < kMostAddends && TakeNext(&TailMatcher::MatchSum)) {
    }
    if (!TakeNext(&TailMatcher::MatchCurve)) TakeGelu();
    while (TakeNext(&TailMatcher::MatchClamp)) {
    }
    if (fused_.empty()) return;

    Node& node = *product_.node;
    Attrs attrs = node.attrs();
    for (const char* hint : {"grad_a", "grad_b", "use_cudnn_on_gpu"}) attrs.Erase(hint);
    attrs.Set("N", Attr::Int(std::ssize(addends_)));
    attrs.Set("broadcasts", Attr::Of(broadcasts_));
    attrs.Set("curve", Attr::String(curve_));
    attrs.Set("alpha", Attr::Of(alpha_));
    attrs.Set("clamp", Attr::ListOf(std::vector{low_, high_}));
    addends_.insert(addends_.begin(), node.inputs.begin(), node.inputs.end());
    graph_.Rewrite(node, product_.fused_op, std::move(attrs), std::move(addends_));
    // Each hands on to the one before, so that the controls of them all are kept.
    Node* previous = &node;
    for (Node* fused : fused_) {
      NoteAbsorbed(node, *fused);
      graph_.Bypass(*fused, {std::exchange(previous, fused)->output()});
    }
  }

 private:
  void Take(Node& node) {
    taken_[node.id] = true;
    fused_.push_back(&node);
    last_ = &node;
  }

  bool TakeNext(bool (TailMatcher::*match)(const Node&)) {
    Node* next = consumers_.Sole(*last_);
    if (next == nullptr || taken_[next->id] || !(this->*match)(*next)) return false;
    Take(*next);
    return true;
  }

  // A loop's backward pass adds each step's product to the gradient of the weights.
  bool MatchAccumulation(const Node& node) {
    if (!node.Is("AddN") || node.inputs.size() != 2 || product_.is_convolution) return false;
    addends_.push_back(OtherInput(node, last_->output()));
    return true;
  }

  bool MatchSum(const Node& node) {
    if (IsAddition(node)) {
      const Value addend = OtherInput(node, last_->output());
      // The kernel would add any other constant in a slow pass of its own.
      const Tensor* constant = addend.constant();
      if (constant != nullptr && (constant->size() != product_.channels || !addends_.empty() ||
                                  !product_.IsPerChannel(*constant))) {
        return false;
      }
      addends_.push_back(addend);
      return true;
    }
    // BiasAdd does not broadcast, so its operands must be known to fit.
    if (!IsBiasAddition(node) || !addends_.empty()) return false;
    const Tensor* bias = node.inputs[1].constant();
    if (!product_.SuitsChannels(node, bias)) return false;
    addends_.push_back(
        graph_.AddConstant(Cat(node.name(), "/bias"), bias->Reshaped(product_.ChannelShape())));
    return true;
  }

  bool MatchCurve(const Node& node) {
    if (node.Is("LeakyRelu")) {
      alpha_ = node.attrs().Float("alpha");
    } else if (!node.Is("Elu") && !node.Is("Tanh") && !node.Is("Sigmoid")) {
      return false;
    }
    curve_ = node.call.op->name;
    return true;
  }

  bool MatchClamp(const Node& node) {
    std::optional<float> low = -kNoLimit;
    std::optional<float> high = kNoLimit;
    if (node.Is("Relu") || node.Is("Relu6")) {
      low = 0;
      if (node.Is("Relu6")) high = 6;
    } else if (node.Is("Maximum")) {
      low = ScalarOf(OtherInput(node, last_->output()));
    } else if (node.Is("Minimum")) {
      high = ScalarOf(OtherInput(node, last_->output()));
    } else {
      return false;
    }
    if (!low || !high) return false;
    low_ = std::clamp(low_, *low, *high);
    high_ = std::clamp(high_, *low, *high);
    return true;
  }

  // Whether `node` multiplies or divides `x` by a constant, with the effect of `factor`.
  static bool Scales(const Node& node, Value x, double factor) {
    const bool divides = node.Is("RealDiv") && node.inputs[0] == x;
    if (!divides && !node.Is("Mul")) return false;
    const std::optional<float> constant = ScalarOf(OtherInput(node, x));
    return constant && std::abs((divides ? 1 / *constant : *constant) - factor) < 1e-7;
  }

  // x * 0.5 * (1 + erf(x / sqrt(2))), with the half applied to either factor.
  void TakeGelu() {
    const Value x = last_->output();
    const std::vector<Node*>& readers = consumers_.Of(*last_);
    if (readers.size() != 2) return;
    const int inner = Scales(*readers[0], x, 1 / std::numbers::sqrt2) ? 0 : 1;
    if (!Scales(*readers[inner], x, 1 / std::numbers::sqrt2)) return;
    std::vector<Node*> nodes = {readers[inner]};
    const auto extend = [&](const auto& fits) {
      Node* next = consumers_.Sole(*nodes.back());
      if (next == nullptr || !fits(*next, nodes.back()->output())) return false;
      nodes.push_back(next);
      return true;
    };
    const auto halves = [](const Node& node, Value from) { return Scales(node, from, 0.5); };
    const auto adds_one = [](const Node& node, Value from) {
      return IsAddition(node) && ScalarOf(OtherInput(node, from)) == 1.0F;
    };
    if (!extend([](const Node& node, Value) { return node.Is("Erf"); }) || !extend(adds_one))
      return;
    Node* outer = readers[1 - inner];
    const bool halves_x = !extend(halves);
    if (halves_x && (!halves(*outer, x) || consumers_.Sole(*outer) == nullptr)) return;
    const Value factor = halves_x ? outer->output() : x;
    if (!extend([&](const Node& node, Value from) {
          return node.Is("Mul") && OtherInput(node, from) == factor;
        })) {
      return;
    }
    if (nodes[0]->loop != last_->loop || nodes[0]->guard != last_->guard) return;
    if (!HaveSamePin(*nodes[0], *last_)) return;
    if (halves_x) Take(*outer);
    for (Node* node : nodes) Take(*node);
    curve_ = "GeluExact";
  }

  Graph& graph_;
  const Consumers& consumers_;
  std::vector<bool>& taken_;  // By id. Two products may meet in one sum.
  ProductNode product_;
  Node* last_;
  std::vector<Node*> fused_;

  std::vector<Value> addends_;
  bool broadcasts_ = true;
  std::string curve_;
  float alpha_ = 0;
  float low_ = -kNoLimit;
  float high_ = kNoLimit;
};

}  // namespace

Status FuseProducts(Graph& graph) {
  const Consumers consumers(graph);
  std::vector<bool> taken(graph.id_limit());
  // Backwards, so that a sum goes to the later of two products, and the order of work is kept.
  for (Node* node : std::vector(graph.nodes().rbegin(), graph.nodes().rend())) {
    const std::optional<ProductNode> product = ProductNode::Match(*node);
    if (!product || graph.registry().FindOp(product->fused_op) == nullptr) continue;
    if (product->is_convolution) AbsorbPadding(*product);
    TailMatcher(graph, consumers, taken, *product).Fuse();
  }
  return graph.Tidy();
}

}  // namespace thaw::impl
