#include "graph/formats/graph_def.h"

#include <algorithm>

#include "core/convert.h"
#include "core/io/tensor_proto.h"

namespace thaw::impl {
namespace {

template <typename T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

// Before this, a Placeholder with no axes took any shape.
constexpr int kFirstProducerWithScalarPlaceholders = 22;

struct NodeImport {
  AttrReader& reader;
  int producer;
  // What follows the name of a Const or a Fill to make that of its tensor.
  std::string_view output_suffix;
};

void UpdateOldShape(NodeDef& node, int producer) {
  const bool scalar_means_any =
      node.op == "Variable" ||
      (node.op == "Placeholder" && producer < kFirstProducerWithScalarPlaceholders);
  const Attr* shape = scalar_means_any ? node.attrs.Find("shape") : nullptr;
  if (shape != nullptr && !shape->is_list() && shape->kind() == AttrKind::kShape &&
      shape->get<PartialShape>().rank() == 0) {
    node.attrs.Set("shape", Attr::Of(PartialShape()));
  }
}

const proto::TensorProto* ValueOfConst(const proto::NodeDef& message) {
  if (message.op() != "Const") return nullptr;
  for (const proto::AttrEntry& entry : message.attr()) {
    if (entry.key() == "value" && entry.value().has_tensor()) return &entry.value().tensor();
  }
  return nullptr;
}

// Old graphs start a whole embedding from a Const of a few bytes, which most runs never
// need. As a Fill it takes memory only in those that do.
Status AddAsFill(NodeDef node, const proto::TensorProto& value, const NodeImport& import,
                 std::vector<NodeDef>& nodes) {
  THAW_ASSIGN_OR_RETURN(const DType dtype, DTypeFromProto(value.dtype()));
  THAW_ASSIGN_OR_RETURN(const Shape shape, ShapeFromProto(value.tensor_shape()));
  THAW_ASSIGN_OR_RETURN(const Tensor element, TensorFromProto(value, dtype, {}));
  const auto add_const = [&](std::string_view role, const Tensor& tensor) {
    NodeDef& constant = nodes.emplace_back(node);  // With the control inputs that set its frame.
    constant.name = Cat(node.name, "/_fill_", role);
    constant.attrs = {{"dtype", Attr::Of(tensor.dtype())}, {"value", Attr::Of(tensor)}};
    return Cat(constant.name, import.output_suffix);
  };
  node.inputs = {add_const("dims", FromDims(shape, DType::kInt64)), add_const("value", element)};
  node.op = "Fill";
  node.attrs = {{"T", Attr::Of(dtype)}, {"index_type", Attr::Of(DType::kInt64)}};
  nodes.push_back(std::move(node));
  return OkStatus();
}

// TensorFlow allows less than this. Anything else would trouble whoever shows the name.
bool IsPrintable(std::string_view name) {
  return std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; });
}

StatusOr<std::vector<NodeDef>> ImportNodes(const Repeated<proto::NodeDef>& messages,
                                           const NodeImport& import) {
  std::vector<NodeDef> nodes;
  nodes.reserve(messages.size());
  for (const proto::NodeDef& message : messages) {
    THAW_REQUIRE(!message.name().empty(), "node number ", nodes.size() + 1, " has no name");
    if (!IsPrintable(message.name()) || !IsPrintable(message.op())) {
      return InvalidArgument("the name or the op of node number ", nodes.size() + 1,
                             " is not printable ASCII; the file may be damaged");
    }
    NodeDef node{.name = message.name(),
                 .op = message.op(),
                 .inputs = {message.input().begin(), message.input().end()},
                 .device = message.device()};
    const proto::TensorProto* value = ValueOfConst(message);
    if (value != nullptr && import.reader.IsLargeFill(*value)) {
      THAW_RETURN_IF_ERROR(AddAsFill(std::move(node), *value, import, nodes));
      continue;
    }
    node.defect = import.reader.ReadAll(message.attr(), node.attrs);
    UpdateOldShape(node, import.producer);
    nodes.push_back(std::move(node));
  }
  return nodes;
}

std::vector<ArgSchema> ImportArgs(const Repeated<proto::OpDef::ArgDef>& messages) {
  std::vector<ArgSchema> args;
  for (const proto::OpDef::ArgDef& arg : messages) {
    args.push_back({.name = arg.name(),
                    .dtype = DTypeFromNumber(arg.type()),
                    .type_attr = arg.type_attr().empty() ? arg.type_list_attr() : arg.type_attr(),
                    .count_attr = arg.number_attr(),
                    .is_ref = arg.is_ref()});
  }
  return args;
}

AttrSchema ImportAttrSchema(const proto::OpDef::AttrDef& message, AttrReader& reader) {
  constexpr std::pair<std::string_view, AttrKind> kKinds[] = {
      {"float", AttrKind::kFloat},   {"bool", AttrKind::kBool},   {"string", AttrKind::kString},
      {"type", AttrKind::kType},     {"shape", AttrKind::kShape}, {"tensor", AttrKind::kTensor},
      {"func", AttrKind::kFunction}, {"int", AttrKind::kInt}};
  AttrSchema attr{.name = message.name(), .is_list = message.type().starts_with("list(")};
  for (const auto& [name, kind] : kKinds) {
    if (message.type() == name || message.type() == Cat("list(", name, ")")) attr.kind = kind;
  }
  if (message.has_minimum()) attr.minimum = message.minimum();
  if (message.has_default_value()) {
    // Without it, a call that relies on the default is refused.
    if (StatusOr<Attr> value = reader.Read(message.default_value()); value.ok()) {
      attr.default_value = *std::move(value);
    }
  }
  return attr;
}

StatusOr<FunctionDef> ImportFunction(const proto::FunctionDef& message, const NodeImport& import) {
  const proto::OpDef& signature = message.signature();
  FunctionDef function{.signature = {.name = signature.name(),
                                     .inputs = ImportArgs(signature.input_arg()),
                                     .outputs = ImportArgs(signature.output_arg()),
                                     .traits = signature.is_stateful() ? kStateful : kPure}};
  for (const proto::OpDef::AttrDef& attr : signature.attr()) {
    function.signature.attrs.push_back(ImportAttrSchema(attr, import.reader));
  }
  THAW_ASSIGN_OR_RETURN(function.nodes, ImportNodes(message.node_def(), import));
  for (const proto::NameEntry& entry : message.ret()) function.results[entry.key()] = entry.value();
  for (const proto::NameEntry& entry : message.control_ret()) {
    function.control_results.push_back(entry.value());
  }
  import.reader.ReadAll(message.attr(), function.attrs).IgnoreError();  // All are hints.
  return function;
}

}  // namespace

StatusOr<GraphDef> ImportGraphDef(const proto::GraphDef& message, AttrReader& reader) {
  GraphDef graph{.producer = message.versions().producer()};
  THAW_ASSIGN_OR_RETURN(graph.nodes, ImportNodes(message.node(), {reader, graph.producer, ""}));
  for (const proto::FunctionDef& entry : message.library().function()) {
    const std::string& name = entry.signature().name();
    StatusOr<FunctionDef> function = ImportFunction(entry, {reader, graph.producer, ":output:0"});
    if (!function.ok()) return WithContext(function.status(), Cat("function '", name, "'"));
    graph.functions.emplace(name, *std::move(function));
  }
  for (const auto& gradient : message.library().gradient()) {
    graph.gradient_functions[gradient.function_name()] = gradient.gradient_func();
  }
  return graph;
}

}  // namespace thaw::impl
