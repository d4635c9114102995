#include "graph/shape_inference.h"

#include <algorithm>
#include <utility>

#include "core/convert.h"
#include "core/shape_context.h"
#include "graph/evaluate.h"
#include "graph/extract.h"

namespace thaw::impl {
namespace {

// Values matter only as sizes and axes, so larger ones are not worth computing.
constexpr int64_t kLargestValue = 256;

TensorFacts FactsAt(const std::vector<std::vector<TensorFacts>>& facts, const Value& value) {
  const std::vector<TensorFacts>& known = facts[value.node->id];
  return value.port < std::ssize(known) ? known[value.port] : TensorFacts();
}

// Sweeps an extracted graph until the shapes that loops carry have settled.
class ShapeInference {
 public:
  explicit ShapeInference(const Graph& graph)
      : graph_(graph),
        evaluator_{graph.registry(), *host_, state_},
        facts_(graph.id_limit()),
        conflicts_(graph.id_limit()) {
    do {
      for (const Node* node : graph_.nodes()) facts_[node->id] = Infer(*node);
    } while (LoopHeadsWouldChange());
  }

  TensorFacts FactsOf(const Value& value) const { return FactsAt(facts_, value); }

  GraphFacts Take() && { return {std::move(facts_), std::move(conflicts_)}; }

 private:
  bool LoopHeadsWouldChange() const {
    return std::any_of(graph_.nodes().begin(), graph_.nodes().end(), [&](const Node* node) {
      return IsMerge(*node) && MergedShape(*node) != facts_[node->id][0].shape;
    });
  }

  static bool IsMerge(const Node& node) { return node.Is("Merge") || node.Is("RefMerge"); }

  // A back edge says nothing until it has been reached. Shapes only get vaguer, so this ends.
  PartialShape MergedShape(const Node& merge) const {
    std::optional<PartialShape> shape;
    if (!facts_[merge.id].empty()) shape = facts_[merge.id][0].shape;
    for (const Value& input : merge.inputs) {
      if (facts_[input.node->id].empty()) continue;
      shape = shape ? CommonShape(*shape, FactsOf(input).shape) : FactsOf(input).shape;
    }
    return shape.value_or(PartialShape());
  }

  // The ops of input pipelines declare their shapes.
  static std::vector<TensorFacts> DeclaredFacts(const Node& node) {
    std::vector<TensorFacts> outputs(node.num_outputs());
    const Attr* shapes = node.attrs().Find("output_shapes");
    if (shapes == nullptr || !shapes->is_list() || shapes->kind() != AttrKind::kShape)
      return outputs;
    for (int i = 0; i < std::min<int64_t>(shapes->size(), node.num_outputs()); ++i) {
      outputs[i].shape = shapes->list<PartialShape>()[i];
    }
    return outputs;
  }

  std::vector<TensorFacts> Infer(const Node& node) {
    if (!node.defect.ok() || node.call.op->shape_function == nullptr) return DeclaredFacts(node);
    if (IsMerge(node)) return {{MergedShape(node)}, {PartialShape::Scalar()}};
    if (node.Is("Const")) {
      const Tensor& value = node.attrs().GetTensor("value");
      return {{value.shape(), value.dtype() == node.call.output_types[0] ? value : Tensor()}};
    }
    std::vector<TensorFacts> inputs;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      TensorFacts& input = inputs.emplace_back(FactsOf(node.inputs[i]));
      if (input.value.dtype() != node.call.input_types[i]) input.value.Reset();
    }
    if (node.Is(kForwards) && !node.Is("PlaceholderWithDefault")) return inputs;

    ShapeContext context(node.call, inputs);
    conflicts_[node.id] = Catching([&] { return node.call.op->shape_function(context); });
    if (!conflicts_[node.id].ok()) return std::vector<TensorFacts>(node.num_outputs());
    AddValues(node, inputs, context.outputs());
    return std::move(context.outputs());
  }

  // The tensor on which the node can be run in place of that input; one with no value if none.
  static Tensor StandIn(const Node& node, int index, const TensorFacts& input) {
    if (node.Is(kShapeOnly) && input.shape.is_complete() &&
        kPlain.contains(node.call.input_types[index])) {
      return Tensor::Borrow(node.call.input_types[index], input.shape.dims(), nullptr);
    }
    const bool is_moved = node.Is(kRearranges) && kIndices.contains(node.call.output_types[0]) &&
                          node.call.input_arg(index).type_attr == node.call.input_arg(0).type_attr;
    if (input.value.has_value()) {
      return (is_moved || !input.is_partial) && input.value.size() <= kLargestValue ? input.value
                                                                                    : Tensor();
    }
    if (!is_moved || !kIndices.contains(node.call.input_types[index]) ||
        !input.shape.is_complete() || input.shape.dims().num_elements() > kLargestValue) {
      return {};
    }
    Tensor unknown(DType::kInt32, input.shape.dims());
    std::fill_n(unknown.data<int32_t>(), unknown.size(), kUnknownElement);
    return Convert(unknown, node.call.input_types[index]);
  }

  void AddValues(const Node& node, const std::vector<TensorFacts>& inputs,
                 std::vector<TensorFacts>& outputs) const {
    const auto is_small = [](const TensorFacts& output) {
      return output.shape.is_complete() && output.shape.dims().num_elements() <= kLargestValue;
    };
    if (inputs.empty() || node.Is(kStateful) || node.Is(kForwards) ||
        !std::all_of(outputs.begin(), outputs.end(), is_small)) {
      return;
    }
    Catching([&]() -> Status {
      std::vector<Tensor> tensors;
      for (int i = 0; i < std::ssize(inputs); ++i) {
        if (!tensors.emplace_back(StandIn(node, i, inputs[i])).has_value()) return OkStatus();
      }
      THAW_ASSIGN_OR_RETURN(const auto values, evaluator_.Evaluate(node.call, std::move(tensors)));
      for (size_t i = 0; i < values.size(); ++i) {
        if (kHandles.contains(values[i].dtype())) continue;
        outputs[i].value = values[i];
        if (!kIndices.contains(values[i].dtype())) continue;
        const Indices elements(values[i]);
        outputs[i].is_partial = std::count(elements.begin(), elements.end(), kUnknownElement) > 0;
      }
      return OkStatus();
    }).IgnoreError();
  }

  const Graph& graph_;
  std::unique_ptr<Device> host_ = MakeCpuDevice(1);
  SessionState state_;
  Evaluator evaluator_;
  std::vector<std::vector<TensorFacts>> facts_;
  std::vector<Status> conflicts_;
};

StatusOr<std::vector<TensorType>> InferTogether(const GraphDef& source, const NodeIndex& index,
                                                const Registry& registry,
                                                std::span<const std::string> tensors) {
  return Catching([&]() -> StatusOr<std::vector<TensorType>> {
    THAW_ASSIGN_OR_RETURN(
        const Graph graph,
        Extract(source, index, registry, {.fetches = {tensors.begin(), tensors.end()}}));
    const ShapeInference inference(graph);
    std::vector<TensorType> types;
    for (const Node* fetch : graph.fetches) {
      types.push_back({fetch->inputs[0].dtype(), inference.FactsOf(fetch->inputs[0]).shape});
    }
    return types;
  });
}

// Halving finds the few tensors that cannot be extracted without paying for each one alone.
void InferInto(const GraphDef& source, const NodeIndex& index, const Registry& registry,
               std::span<const std::string> tensors, std::vector<TensorType>& types) {
  if (auto found = InferTogether(source, index, registry, tensors); found.ok()) {
    types.insert(types.end(), found->begin(), found->end());
  } else if (tensors.size() == 1) {
    types.emplace_back();
  } else if (!tensors.empty()) {
    InferInto(source, index, registry, tensors.first(tensors.size() / 2), types);
    InferInto(source, index, registry, tensors.subspan(tensors.size() / 2), types);
  }
}

}  // namespace

TensorFacts GraphFacts::Of(const Value& value) const { return FactsAt(outputs, value); }

GraphFacts InferFacts(const Graph& graph) { return ShapeInference(graph).Take(); }

std::vector<TensorType> InferTypes(const GraphDef& graph, const Registry& registry,
                                   std::span<const std::string> tensors) {
  std::vector<TensorType> types;
  InferInto(graph, NodeIndex(graph.nodes), registry, tensors, types);
  return types;
}

}  // namespace thaw::impl
