#include "graph/formats/graph_writer.h"

#include <google/protobuf/text_format.h>

#include <limits>

#include "core/io/file.h"
#include "core/io/tensor_proto.h"
#include "core/mapped_tensors.h"
#include "graph/formats/attr_reader.h"
#include "graph/formats/graph_messages.h"

namespace thaw::impl {
namespace {

using ListMessage = proto::AttrValue::ListValue;

void WriteAttrs(const Attrs& attrs, AttrEntries& entries);

void WriteTensor(const Tensor& tensor, proto::TensorProto& message) {
  message.set_dtype(DTypeToProto(tensor.dtype()));
  ShapeToProto(tensor.shape(), *message.mutable_tensor_shape());
  if (kHandles.contains(tensor.dtype())) return;  // Only empty ones can have been read.
  // Many converters look for a scalar only in the list.
  if (tensor.dtype() == DType::kString || tensor.size() <= 1) return ListElements(tensor, message);
  CheckStillMapped(tensor);
  message.set_tensor_content(tensor.data<char>(), tensor.bytes());
}

void WriteFunctionRef(const FunctionRef& function, proto::NameAttrList& message) {
  message.set_name(function.name);
  WriteAttrs(function.attrs, *message.mutable_attr());
}

void WriteListAttr(const Attr& attr, ListMessage& list) {
  switch (attr.kind()) {
    case AttrKind::kInt:
      for (const int64_t value : attr.list<int64_t>()) list.add_i(value);
      return;
    case AttrKind::kFloat:
      for (const float value : attr.list<float>()) list.add_f(value);
      return;
    case AttrKind::kBool:
      for (const bool value : attr.list<bool>()) list.add_b(value);
      return;
    case AttrKind::kString:
    case AttrKind::kPlaceholder:
      for (const std::string& value : attr.list<std::string>()) list.add_s(value);
      return;
    case AttrKind::kType:
      for (const DType value : attr.list<DType>()) list.add_type(DTypeToProto(value));
      return;
    case AttrKind::kShape:
      for (const auto& value : attr.list<PartialShape>()) ShapeToProto(value, *list.add_shape());
      return;
    case AttrKind::kTensor:
      for (const Tensor& value : attr.list<Tensor>()) WriteTensor(value, *list.add_tensor());
      return;
    case AttrKind::kFunction:
      for (const auto& value : attr.list<FunctionRef>()) WriteFunctionRef(value, *list.add_func());
      return;
  }
}

void WriteAttrs(const Attrs& attrs, AttrEntries& entries) {
  for (const auto& [name, attr] : attrs) {
    proto::AttrEntry& entry = *entries.Add();
    entry.set_key(name);
    WriteAttr(attr, *entry.mutable_value());
  }
}

Status WriteNodes(const std::vector<NodeDef>& nodes,
                  google::protobuf::RepeatedPtrField<proto::NodeDef>& messages) {
  for (const NodeDef& node : nodes) THAW_RETURN_IF_ERROR(WriteNode(node, *messages.Add()));
  return OkStatus();
}

void WriteArg(const OpSchema& signature, const ArgSchema& arg, proto::OpDef::ArgDef& message) {
  message.set_name(arg.name);
  message.set_type(DTypeToProto(arg.dtype));
  const AttrSchema* types = signature.FindAttr(arg.type_attr);
  const bool is_list = types != nullptr && types->is_list;
  *(is_list ? message.mutable_type_list_attr() : message.mutable_type_attr()) = arg.type_attr;
  message.set_number_attr(arg.count_attr);
  message.set_is_ref(arg.is_ref);
}

}  // namespace

Status WriteNode(const NodeDef& node, proto::NodeDef& message) {
  THAW_RETURN_IF_ERROR(WithContext(node.defect, Cat("node '", node.name, "'")));
  message.set_name(node.name);
  message.set_op(node.op);
  for (const std::string& input : node.inputs) message.add_input(input);
  message.set_device(node.device);
  WriteAttrs(node.attrs, *message.mutable_attr());
  return OkStatus();
}

void WriteAttr(const Attr& attr, proto::AttrValue& message) {
  if (attr.is_list()) return WriteListAttr(attr, *message.mutable_list());
  switch (attr.kind()) {
    case AttrKind::kInt:
      return message.set_i(attr.get<int64_t>());
    case AttrKind::kFloat:
      return message.set_f(attr.get<float>());
    case AttrKind::kBool:
      return message.set_b(attr.get<bool>());
    case AttrKind::kString:
      return message.set_s(attr.get<std::string>());
    case AttrKind::kType:
      return message.set_type(DTypeToProto(attr.get<DType>()));
    case AttrKind::kShape:
      return ShapeToProto(attr.get<PartialShape>(), *message.mutable_shape());
    case AttrKind::kTensor:
      return WriteTensor(attr.get<Tensor>(), *message.mutable_tensor());
    case AttrKind::kFunction:
      return WriteFunctionRef(attr.get<FunctionRef>(), *message.mutable_func());
    case AttrKind::kPlaceholder:
      return message.set_placeholder(attr.get<std::string>());
  }
}

void WriteSignature(const OpSchema& signature, proto::OpDef& message) {
  message.set_name(signature.name);
  message.set_is_stateful(signature.Is(kStateful));
  for (const ArgSchema& arg : signature.inputs) WriteArg(signature, arg, *message.add_input_arg());
  for (const ArgSchema& arg : signature.outputs) {
    WriteArg(signature, arg, *message.add_output_arg());
  }
  for (const AttrSchema& attr : signature.attrs) {
    proto::OpDef::AttrDef& definition = *message.add_attr();
    const std::string kind(ToString(attr.kind));
    definition.set_name(attr.name);
    definition.set_type(attr.is_list ? Cat("list(", kind, ")") : kind);
    definition.set_has_minimum(attr.minimum.has_value());
    definition.set_minimum(attr.minimum.value_or(0));
    if (attr.default_value) WriteAttr(*attr.default_value, *definition.mutable_default_value());
  }
}

Status WriteFunction(const FunctionDef& function, proto::FunctionDef& message) {
  const auto set = [](proto::NameEntry& entry, const std::string& key, const std::string& value) {
    entry.set_key(key);
    entry.set_value(value);
  };
  WriteSignature(function.signature, *message.mutable_signature());
  for (const auto& [name, tensor] : function.results) set(*message.add_ret(), name, tensor);
  for (const std::string& node : function.control_results) {
    message.mutable_signature()->add_control_output(node);
    set(*message.add_control_ret(), node, node);
  }
  WriteAttrs(function.attrs, *message.mutable_attr());
  return WriteNodes(function.nodes, *message.mutable_node_def());
}

StatusOr<std::string> EncodeGraphDef(const GraphDef& graph, bool as_text) {
  proto::GraphDef message;
  message.mutable_versions()->set_producer(graph.producer);
  THAW_RETURN_IF_ERROR(WriteNodes(graph.nodes, *message.mutable_node()));
  for (const auto& [name, function] : graph.functions) {
    const Status written = WriteFunction(function, *message.mutable_library()->add_function());
    THAW_RETURN_IF_ERROR(WithContext(written, Cat("function '", name, "'")));
  }
  for (const auto& [name, gradient] : graph.gradient_functions) {
    proto::FunctionDefLibrary::Gradient& entry = *message.mutable_library()->add_gradient();
    entry.set_function_name(name);
    entry.set_gradient_func(gradient);
  }
  if (const size_t size = message.ByteSizeLong(); size > std::numeric_limits<int>::max()) {
    return ResourceExhausted("the graph takes ", size, " bytes, and a GraphDef holds 2 GB");
  }
  if (!as_text) return message.SerializeAsString();
  std::string text;
  google::protobuf::TextFormat::PrintToString(message, &text);
  return text;
}

Status WriteGraphDef(const GraphDef& graph, std::string_view path) {
  THAW_ASSIGN_OR_RETURN(const std::string bytes, EncodeGraphDef(graph, path.ends_with(".pbtxt")));
  return WriteFileAtomically(path, bytes);
}

}  // namespace thaw::impl
