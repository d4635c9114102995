#include "tools/plugin_schema.h"

#include <algorithm>
#include <set>

#include "graph/extract.h"
#include "runtime/diagnosis/judged_graph.h"
#include "tools/survey.h"

namespace thaw::impl {
namespace {

Status NoNodeWithOp(const Model& model, const Registry& registry, const std::string& op) {
  std::vector<std::string> unknown;
  for (const auto& [name, count] : CountOps(model.graph)) {
    if (registry.FindOp(name) == nullptr) unknown.push_back(name);
  }
  return NotFound("no node that the model can run has the op '", op, "'. ",
                  unknown.empty() ? "It has no unknown op" : "Unknown are: " + Join(unknown, ", "));
}

// A function's body names an output, as in "node:name:0", so the schema must use that name.
std::vector<std::string> OutputNamesInFunctions(const GraphDef& graph, const std::string& op) {
  std::vector<std::string> names;
  for (const auto& [function_name, function] : graph.functions) {
    std::set<std::string_view> users;
    std::vector<std::string_view> edges;
    for (const NodeDef& node : function.nodes) {
      if (node.op == op) users.insert(node.name);
      edges.insert(edges.end(), node.inputs.begin(), node.inputs.end());
    }
    for (const auto& [result, edge] : function.results) edges.push_back(edge);
    for (const std::string_view edge : edges) {
      const size_t first = edge.find(':');
      const size_t last = edge.rfind(':');
      if (first == last || !users.contains(edge.substr(0, first))) continue;
      const std::string name(edge.substr(first + 1, last - first - 1));
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

// The type attribute that holds `dtype`, or else its name. Float is the likeliest unknown one.
std::string TypeText(DType dtype, const Attrs& attrs) {
  for (const auto& [name, attr] : attrs) {
    if (name.starts_with('_') || attr.kind() != AttrKind::kType || attr.is_list()) continue;
    if (dtype == DType::kInvalid || attr.get<DType>() == dtype) return name;
  }
  return Cat(dtype == DType::kInvalid ? DType::kFloat : dtype);
}

// What the readers of each output take it for.
std::vector<DType> OutputTypesByUse(const Graph& graph, const std::string& op) {
  std::vector<DType> types(1);
  for (const Node* reader : graph.nodes()) {
    for (size_t i = 0; i < reader->inputs.size(); ++i) {
      const auto [producer, port] = reader->inputs[i];
      if (producer->source_op != op) continue;
      types.resize(std::max<size_t>(types.size(), port + 1));
      if (reader->defect.ok() && reader->call.input_types[i] != DType::kInvalid) {
        types[port] = reader->call.input_types[i];
      }
    }
  }
  return types;
}

std::string AttrsText(const std::vector<const Node*>& nodes) {
  std::vector<std::string> parts;
  for (const auto& [name, attr] : nodes[0]->attrs()) {
    if (name.starts_with('_')) continue;
    std::string kind = attr.is_empty_list() ? "int" : Cat(attr.kind());
    if (attr.kind() == AttrKind::kType && !attr.is_list()) {
      DTypeSet used;
      for (const Node* node : nodes) {
        if (const Attr* other = node->attrs().Find(name)) used = used | other->get<DType>();
      }
      kind = Cat(used);
    }
    parts.push_back(Cat(name, ": ", attr.is_list() ? Cat("list(", kind, ")") : kind));
  }
  return Join(parts, "; ");
}

}  // namespace

StatusOr<GuessedSchema> GuessSchema(const Model& model, const Registry& registry,
                                    const std::string& op) {
  const GraphDef& source = model.graph;
  THAW_ASSIGN_OR_RETURN(const Graph graph, Extract(source, NodeIndex(source.nodes), registry,
                                                   WholeGraphRequest(source)));
  std::vector<const Node*> nodes;
  for (const Node* node : graph.nodes()) {
    if (node->source_op == op && !node->defect.ok()) nodes.push_back(node);
  }
  if (nodes.empty()) return NoNodeWithOp(model, registry, op);
  const Node& node = *nodes[0];

  std::vector<std::string> inputs;
  inputs.reserve(node.inputs.size());
  for (const Value& input : node.inputs) {
    inputs.push_back(Cat("input", inputs.size(), ": ", TypeText(input.dtype(), node.attrs())));
  }
  std::vector<DType> types = OutputTypesByUse(graph, op);
  std::vector<std::string> outputs = OutputNamesInFunctions(source, op);
  const Attr* shapes = node.attrs().Find("_output_shapes");
  types.resize(
      std::max({types.size(), outputs.size(), shapes ? static_cast<size_t>(shapes->size()) : 0}));
  while (outputs.size() < types.size()) outputs.push_back(Cat("output", outputs.size()));
  for (size_t i = 0; i < types.size(); ++i) outputs[i] += ": " + TypeText(types[i], node.attrs());
  return GuessedSchema{Cat(op, "(", Join(inputs, ", "), ") -> (", Join(outputs, ", "), ")"),
                       AttrsText(nodes), node.name()};
}

}  // namespace thaw::impl
