#include "runtime/export/initial_state.h"

#include <set>

#include "runtime/export/node_names.h"
#include "runtime/restore_nodes.h"

namespace thaw::impl {
namespace {

// The ops for a table have the version of the op that makes it.
std::string TableOp(std::string_view op, const NodeDef& table) {
  return Cat(op, table.op.ends_with("V2") ? "V2" : "");
}

// A function reaches a table of the session by its shared name.
std::vector<NodeDef> TablesOfFunctions(const GraphDef& graph) {
  std::vector<NodeDef> tables;
  for (const auto& [name, function] : graph.functions) {
    for (const NodeDef& node : function.nodes) {
      if (IsTableNode(node) && node.attrs.Has("shared_name") &&
          !node.attrs.String("shared_name").empty()) {
        tables.emplace_back(node).inputs.clear();
      }
    }
  }
  return tables;
}

// The keys and the values.
StatusOr<std::vector<Tensor>> ContentsOf(NodeDef table, SharedModel& model, Session& session) {
  const auto add_reader = [&](GraphDef& graph) -> StatusOr<std::string> {
    NodeNames names(graph.nodes);
    table.attrs.Set("shared_name", Attr::String(SharedNameOf(table)));
    table.name = names.Take("exported_table");
    table.inputs.clear();
    graph.nodes.push_back(table);
    graph.nodes.push_back({.name = names.Take("exported_contents"),
                           .op = TableOp("LookupTableExport", table),
                           .inputs = {table.name},
                           .attrs = {{"Tkeys", table.attrs.Get("key_dtype")},
                                     {"Tvalues", table.attrs.Get("value_dtype")}}});
    return graph.nodes.back().name;
  };
  THAW_ASSIGN_OR_RETURN(const std::string reader, model.Grow(add_reader));
  return session.Run({.fetches = {reader + ":0", reader + ":1"}});
}

class InitializerWriter {
 public:
  explicit InitializerWriter(GraphDef& graph) : graph_(graph), names_(graph.nodes) {}

  void AddVariable(const NodeDef& variable, const Tensor& value) {
    const Attr dtype = Attr::Of(value.dtype());
    const bool is_resource = variable.op == "VarHandleOp";
    AddStep({.name = variable.name + "/Assign",
             .op = is_resource ? "AssignVariableOp" : "Assign",
             .inputs = {variable.name, AddConstant(variable.name + "/initial_value", value)},
             .attrs = is_resource ? Attrs{{"dtype", dtype}}
                                  : Attrs{{"T", dtype}, {"validate_shape", Attr::Of(false)}}});
  }

  // For a table that only a function names.
  void AddHandle(NodeDef& table) {
    table.name = names_.Take("table");
    graph_.nodes.push_back(table);
  }

  void AddTable(const NodeDef& table, const Tensor& keys, const Tensor& values) {
    const bool is_fixed = IsFixedTable(table);
    AddStep({.name = Cat(table.name, kTableInitializerSuffix),
             .op = TableOp(is_fixed ? "InitializeTable" : "LookupTableImport", table),
             .inputs = {table.name, AddConstant(table.name + "/keys", keys),
                        AddConstant(table.name + "/values", values)},
             .attrs = {{is_fixed ? "Tkey" : "Tin", Attr::Of(keys.dtype())},
                       {is_fixed ? "Tval" : "Tout", Attr::Of(values.dtype())}}});
    has_table_ = true;
  }

  // Returns the op, which has the name that TensorFlow gives its own.
  std::string Finish() {
    if (steps_.empty()) return "";
    graph_.nodes.push_back(
        {names_.Take(has_table_ ? "init_all_tables" : "init"), "NoOp", std::move(steps_)});
    return graph_.nodes.back().name;
  }

 private:
  std::string AddConstant(const std::string& name, const Tensor& value) {
    graph_.nodes.push_back({.name = names_.Take(name), .op = "Const", .attrs = ConstAttrs(value)});
    return graph_.nodes.back().name;
  }

  void AddStep(NodeDef node) {
    node.name = names_.Take(node.name);
    steps_.push_back("^" + node.name);
    graph_.nodes.push_back(std::move(node));
  }

  GraphDef& graph_;
  NodeNames names_;
  std::vector<std::string> steps_;
  bool has_table_ = false;
};

}  // namespace

Status AddInitializer(GraphDef& graph, const VariablesByNode& variables, const KeptVariables& kept,
                      SharedModel& model, Session& session, ExportResult& result) {
  InitializerWriter writer(graph);
  std::vector<NodeDef> tables;
  std::set<const Variable*> seen_variables;
  for (const NodeDef& node : std::vector(graph.nodes)) {  // A copy, as the graph grows.
    if (IsTableNode(node)) tables.push_back(node);
    if (!IsVariableNode(node) || !variables.contains(node.name)) continue;
    const Variable* variable = variables.at(node.name);
    if (!seen_variables.insert(variable).second) continue;
    result.warnings.push_back(
        Cat("'", node.name, "' stays a variable, as ", kept.at(variable), " needs one"));
    if (!variable->is_initialized()) continue;
    THAW_ASSIGN_OR_RETURN(const Tensor value, variable->ReadToHost());
    writer.AddVariable(node, value);
  }

  const size_t in_main_graph = tables.size();
  std::ranges::move(TablesOfFunctions(graph), std::back_inserter(tables));
  std::set<std::string> seen_tables;
  for (size_t i = 0; i < tables.size(); ++i) {
    NodeDef& table = tables[i];
    const Attr* container = table.attrs.Find("container");
    const std::string key =
        Cat(container ? container->get<std::string>() : "", "/", SharedNameOf(table));
    if (!seen_tables.insert(key).second) continue;
    const StatusOr<std::vector<Tensor>> contents = ContentsOf(table, model, session);
    if (absl::IsFailedPrecondition(contents.status())) {
      result.warnings.push_back(
          Cat("the table '", table.name, "' stays empty, as no initialiser for it could be run"));
      continue;
    }
    THAW_RETURN_IF_ERROR(contents.status());
    if ((*contents)[0].size() == 0 && !IsFixedTable(table)) continue;
    if (i >= in_main_graph) writer.AddHandle(table);
    writer.AddTable(table, (*contents)[0], (*contents)[1]);
  }
  result.initializer = writer.Finish();
  return OkStatus();
}

}  // namespace thaw::impl
