#include "graph/autodiff/gradients.h"

#include <algorithm>
#include <utility>

#include "graph/autodiff/expand.h"
#include "graph/extract.h"
#include "graph/passes/structure.h"

namespace thaw::impl {
namespace {

// "gradients", or "gradients_2", such that no node has that name or lies under it.
std::string UnusedScope(const GraphDef& graph) {
  for (int number = 0;; ++number) {
    std::string scope = number == 0 ? "gradients" : Cat("gradients_", number);
    const auto is_in_scope = [&](const NodeDef& node) {
      return node.name.starts_with(scope) && (node.name == scope || node.name[scope.size()] == '/');
    };
    if (std::none_of(graph.nodes.begin(), graph.nodes.end(), is_in_scope)) return scope;
  }
}

StatusOr<std::vector<DType>> TypesOf(const GraphDef& source, const Registry& registry,
                                     const std::vector<std::string>& tensors) {
  THAW_ASSIGN_OR_RETURN(Graph graph,
                        Extract(source, NodeIndex(source.nodes), registry, {.fetches = tensors}));
  THAW_RETURN_IF_ERROR(StructureControlFlow(graph));  // Refuses a tensor inside a loop.
  std::vector<DType> types;
  for (Node* fetch : graph.fetches) {
    types.push_back(fetch->output().dtype());
    const Node& source = *fetch->inputs[0].node;
    if (types.back() == DType::kInvalid) return WithContext(source.defect, Describe(source));
  }
  return types;
}

struct TypedTensors {
  std::vector<std::string> names;
  std::vector<DType> types;
};

NodeDef GradientNode(std::string name, const TypedTensors& ys, const TypedTensors& xs) {
  NodeDef node{.name = std::move(name), .op = "ThawGradient", .inputs = ys.names};
  node.inputs.insert(node.inputs.end(), xs.names.begin(), xs.names.end());
  node.attrs = {{"Tys", Attr::ListOf(ys.types)}, {"Txs", Attr::ListOf(xs.types)}};
  return node;
}

// Differentiates once, to learn what flows where, and throws the result away.
StatusOr<GradientFindings> Rehearse(const GraphDef& source, const Registry& registry,
                                    NodeDef node) {
  std::vector<NodeDef> nodes = source.nodes;
  const Request request{.targets = {node.name}};
  nodes.push_back(std::move(node));
  THAW_ASSIGN_OR_RETURN(Graph graph, Extract(source, NodeIndex(nodes), registry, request));
  THAW_RETURN_IF_ERROR(graph.targets[0]->defect);
  THAW_RETURN_IF_ERROR(StructureControlFlow(graph));
  return ExpandGradients(graph, source);
}

StatusOr<std::vector<std::optional<GradientTensors>>> AddOrThrow(GraphDef& graph,
                                                                 const Registry& registry,
                                                                 TypedTensors ys, TypedTensors xs,
                                                                 GradientForm form) {
  THAW_ASSIGN_OR_RETURN(ys.types, TypesOf(graph, registry, ys.names));
  THAW_ASSIGN_OR_RETURN(xs.types, TypesOf(graph, registry, xs.names));
  const std::string name = UnusedScope(graph);
  THAW_ASSIGN_OR_RETURN(GradientFindings findings,
                        Rehearse(graph, registry, GradientNode(name, ys, xs)));

  const auto reached = std::count_if(findings.xs.begin(), findings.xs.end(),
                                     [](const auto& x) { return x.dtype != DType::kInvalid; });
  std::vector<std::optional<GradientTensors>> results(xs.names.size());
  TypedTensors kept;
  std::vector<DType> gradient_types;
  std::vector<int64_t> sparse;
  for (size_t i = 0; i < xs.names.size(); ++i) {
    if (findings.xs[i].dtype == DType::kInvalid) continue;
    results[i] = {.values = Cat(name, ":", kept.names.size())};
    if (findings.xs[i].is_sparse && form == GradientForm::kKeepSparse) {
      results[i]->indices = Cat(name, ":", reached + sparse.size());
      sparse.push_back(std::ssize(kept.names));
    }
    kept.names.push_back(xs.names[i]);
    kept.types.push_back(xs.types[i]);
    gradient_types.push_back(findings.xs[i].dtype);
  }
  if (reached == 0) return results;
  NodeDef node = GradientNode(name, ys, kept);
  node.attrs.Set("Tgradients", Attr::ListOf(std::move(gradient_types)));
  node.attrs.Set("N", Attr::Int(std::ssize(sparse)));
  node.attrs.Set("sparse", Attr::ListOf(std::move(sparse)));
  node.attrs.Set("path", Attr::ListOf(std::move(findings.path)));
  graph.nodes.push_back(std::move(node));
  return results;
}

}  // namespace

StatusOr<std::vector<std::optional<GradientTensors>>> AddGradients(
    GraphDef& graph, const Registry& registry, const std::vector<std::string>& ys,
    const std::vector<std::string>& xs, GradientForm form) {
  return Catching([&] { return AddOrThrow(graph, registry, {ys}, {xs}, form); });
}

}  // namespace thaw::impl
