// TF_AddGradients, as one ThawGradient node; see graph/autodiff/gradients.h.
#include "graph/autodiff/gradients.h"

#include "api/tensorflow/entry_points.h"
#include "api/tensorflow/graph.h"

namespace {

std::vector<std::string> OwnNames(const GraphState& graph, std::span<const TF_Output> outputs) {
  std::vector<std::string> names;
  for (const TF_Output output : outputs) {
    graph.Own(output);
    names.push_back(NameOf(output));
  }
  return names;
}

// `seeds` is empty for ones.
TF_Operation* AddGradientNode(GraphState& graph, const char* prefix, std::span<const TF_Output> ys,
                              std::span<const TF_Output> seeds, std::span<const TF_Output> xs) {
  Require(prefix == nullptr || !graph.HasScope(prefix), "the prefix '", prefix ? prefix : "",
          "' is in use");
  GraphDef copy;
  graph.CopyTo(copy);
  const auto gradients = ValueOf(AddGradients(copy, graph.registry(), OwnNames(graph, ys),
                                              OwnNames(graph, xs), GradientForm::kDense));
  for (size_t i = 0; i < xs.size(); ++i)
    Require(gradients[i].has_value(), "no gradient flows to '", NameOf(xs[i]), "'");

  TF_Operation node{.def = std::move(copy.nodes.back())};
  node.def.name = Cat(prefix ? prefix : graph.FreeScope("gradients"), "/ThawGradient");
  node.def.inputs.clear();
  std::vector<DType> seed_types;
  for (size_t i = 0; i < seeds.size(); ++i) {
    const TF_Operation::Output seed = graph.Own(seeds[i]);
    const TF_Operation::Output& y = graph.Own(ys[i]);
    Require(seed.dtype == y.dtype && seed.facts.shape.IsCompatibleWith(y.facts.shape), "dx[", i,
            "] is ", seed.dtype, seed.facts.shape, ", but y[", i, "] is ", y.dtype, y.facts.shape);
    seed_types.push_back(seed.dtype);
  }
  node.def.attrs.Set("Tseeds", Attr::ListOf(std::move(seed_types)));
  for (const auto part : {ys, seeds, xs})
    node.inputs.insert(node.inputs.end(), part.begin(), part.end());
  TF_Operation* added = graph.Add(std::move(node));
  for (size_t i = 0; i < xs.size(); ++i)
    added->outputs[i].facts.shape = graph.Own(xs[i]).facts.shape;
  return added;
}

}  // namespace

void TF_AddGradientsWithPrefix(TF_Graph* graph, const char* prefix, TF_Output* y, int ny,
                               TF_Output* x, int nx, TF_Output* dx, TF_Status* status,
                               TF_Output* dy) {
  Report(status, [&] {
    Items(dy, nx, "results");
    Locked(graph, [&](GraphState& state) {
      if (nx == 0) return;
      TF_Operation* node = AddGradientNode(state, prefix, Items(y, ny, "y"),
                                           Items(dx, dx ? ny : 0, "dx"), Items(x, nx, "x"));
      for (int i = 0; i < nx; ++i) dy[i] = {node, i};
    });
  });
}

void TF_AddGradients(TF_Graph* graph, TF_Output* y, int ny, TF_Output* x, int nx, TF_Output* dx,
                     TF_Status* status, TF_Output* dy) {
  TF_AddGradientsWithPrefix(graph, nullptr, y, ny, x, nx, dx, status, dy);
}
