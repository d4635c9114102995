// Changes to a loaded graph, for thaw/_py_funcs.py and thaw/_mirror.py.
#include <set>

#include "graph/formats/load.h"
#include "python_stub/bindings.h"

namespace thaw::impl {
namespace {

// Nodes and functions of `more` take the place of their namesakes.
void MergeGraphs(GraphDef more, GraphDef& graph) {
  std::set<std::string_view> names;
  for (const NodeDef& node : more.nodes) names.insert(node.name);
  std::erase_if(graph.nodes, [&](const NodeDef& node) { return names.contains(node.name); });
  std::ranges::move(more.nodes, std::back_inserter(graph.nodes));
  more.functions.merge(graph.functions);
  graph.functions = std::move(more.functions);
  more.gradient_functions.merge(graph.gradient_functions);
  graph.gradient_functions = std::move(more.gradient_functions);
  graph.producer = more.producer;
}

void ExtendGraph(const PyGraph& graph, const nb::bytes& graph_def) {
  std::string contents(graph_def.c_str(), graph_def.size());
  Check(WithoutGil([&]() -> Status {
    THAW_ASSIGN_OR_RETURN(Model more, LoadModelFromBytes(std::move(contents)));
    return graph.model->Grow([&](GraphDef& grown) {
      MergeGraphs(std::move(more.graph), grown);
      return OkStatus();
    });
  }));
}

// A bound node has an op of its own, so that one that is not bound stays an unknown op.
struct PyFuncBinder {
  void Visit(NodeDef& node) {
    const bool is_stateless = node.op == "PyFuncStateless" || node.op == "_PyFuncStateless";
    if (!is_stateless && node.op != "PyFunc" && node.op != "EagerPyFunc" && node.op != "_PyFunc") {
      return;
    }
    const Attr* attr = node.attrs.Find("token");
    const bool has_token = attr != nullptr && !attr->is_list() && attr->kind() == AttrKind::kString;
    const std::string token = has_token ? attr->get<std::string>() : "";
    if (key && *key != node.name && *key != token) {
      others.push_back(Cat("'", node.name, "' (token '", token, "')"));
      return;
    }
    ++matches;
    node.op = is_stateless ? "_PyFuncStateless" : "_PyFunc";
    node.attrs.Set("binding", Attr::String(binding));
    node.attrs.Erase(kLacksGradientAttr);
    if (!has_gradient) node.attrs.Set(kLacksGradientAttr, Attr::Of(true));
  }

  Status Bind(GraphDef& graph) {
    constexpr size_t kMostListed = 10;
    for (NodeDef& node : graph.nodes) Visit(node);
    for (auto& [name, function] : graph.functions) {
      for (NodeDef& node : function.nodes) Visit(node);
    }
    if (matches > 0 || !key) return OkStatus();
    if (others.size() > kMostListed) {
      others.resize(kMostListed);
      others.emplace_back("and more");
    }
    return NotFound("no PyFunc node has the name or token '", *key, "'. The graph has ",
                    others.empty() ? "none at all" : Join(others, ", "));
  }

  std::optional<std::string> key;  // None matches every node.
  std::string binding;
  bool has_gradient = false;
  int matches = 0;
  std::vector<std::string> others;
};

void BindPyFuncNodes(const PyGraph& graph, nb::handle key, nb::handle binding, bool has_gradient) {
  PyFuncBinder binder{.binding = std::string(TextOf(binding, "the binding")),
                      .has_gradient = has_gradient};
  if (!key.is_none()) binder.key = TextOf(key, "the name or token");
  Check(WithoutGil(
      [&] { return graph.model->Grow([&](GraphDef& grown) { return binder.Bind(grown); }); }));
}

}  // namespace

void BindGraphChanges(nb::module_& module) {
  using nb::arg;
  module.def("extend_graph", ExtendGraph);
  module.def("bind_py_func_nodes", BindPyFuncNodes, arg(), arg().none(), arg(), arg());
}

}  // namespace thaw::impl
