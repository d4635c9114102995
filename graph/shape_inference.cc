#include "graph/shape_inference.h"

#include <algorithm>
#include <utility>

#include "core/shape_context.h"
#include "graph/call_inference.h"
#include "graph/extract.h"

namespace thaw::impl {
namespace {

TensorFacts FactsAt(const std::vector<std::vector<TensorFacts>>& facts, const Value& value) {
  const std::vector<TensorFacts>& known = facts[value.node->id];
  return value.port < std::ssize(known) ? known[value.port] : TensorFacts();
}

// Sweeps an extracted graph until the shapes that loops carry have settled.
class ShapeInference {
 public:
  explicit ShapeInference(const Graph& graph)
      : graph_(graph), facts_(graph.id_limit()), conflicts_(graph.id_limit()) {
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
    std::vector<TensorFacts> inputs;
    inputs.reserve(node.inputs.size());
    for (const Value& input : node.inputs) inputs.push_back(FactsOf(input));
    auto outputs = calls_.Infer(graph_.registry(), node.call, std::move(inputs));
    conflicts_[node.id] = outputs.status();
    return outputs.ok() ? *std::move(outputs) : std::vector<TensorFacts>(node.num_outputs());
  }

  const Graph& graph_;
  CallInference calls_;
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
