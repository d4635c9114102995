#include "api/tensorflow/messages.h"

#include <google/protobuf/unknown_field_set.h>

#include <bit>
#include <limits>

#include "api/tensorflow/boundary.h"
#include "core/io/tensor_proto.h"
#include "core/io/text_proto.h"
#include "graph/formats/graph_def.h"
#include "graph/formats/graph_messages.h"
#include "proto/saved_model.pb.h"

namespace thaw::impl::tf {
namespace {

// Stands in for the messages that only this interface has, of which it needs a few fields.
using Fields = google::protobuf::UnknownFieldSet;
using Field = google::protobuf::UnknownField;

template <typename Message>
void ParseInto(Message& message, std::string_view bytes, const char* what) {
  Require(bytes.size() <= std::numeric_limits<int>::max() &&
              message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())),
          "the bytes are not a serialised ", what);
}

template <typename Message>
Message Parsed(std::string_view bytes, const char* what) {
  Message message;
  ParseInto(message, bytes, what);
  return message;
}

void ForEachField(std::string_view bytes, absl::FunctionRef<void(const Field&)> visit,
                  const char* what = "ConfigProto") {
  Fields fields;
  ParseInto(fields, bytes, what);
  for (int i = 0; i < fields.field_count(); ++i) visit(fields.field(i));
}

bool IsNumber(const Field& field, int number) {
  return field.number() == number && field.type() == Field::TYPE_VARINT;
}
bool IsBytes(const Field& field, int number) {
  return field.number() == number && field.type() == Field::TYPE_LENGTH_DELIMITED;
}

// Milliseconds that are not positive mean no timeout.
std::optional<double> TimeoutOf(const Field& field) {
  const auto milliseconds = static_cast<int64_t>(field.varint());
  if (milliseconds <= 0) return std::nullopt;
  return static_cast<double>(milliseconds) / 1000;
}

void ReadDeviceCount(std::string_view entry, Config& config) {
  std::string type;
  int count = 0;
  ForEachField(entry, [&](const Field& field) {
    if (IsBytes(field, 1)) type = field.length_delimited();
    if (IsNumber(field, 2)) count = static_cast<int>(field.varint());
  });
  if (type == kGpu) config.most_gpus = std::max(count, 0);
}

void ReadGpuOptions(std::string_view options, Config& config) {
  ForEachField(options, [&](const Field& field) {
    if (field.number() == 1 && field.type() == Field::TYPE_FIXED64) {
      config.memory_fraction = std::bit_cast<double>(field.fixed64());
    }
    if (IsBytes(field, 5)) config.visible_gpus = field.length_delimited();
  });
}

std::string Serialized(const Fields& fields) {
  std::string bytes;
  fields.SerializeToString(&bytes);
  return bytes;
}

// For messages that were parsed whole, and so point into no file.
struct LoneReader {
  FileBytes file;
  LargeContents contents;
  AttrReader reader{file, contents};
};

std::string EncodeKernel(const KernelDef& kernel) {
  Fields fields;
  fields.AddLengthDelimited(1, kernel.op);
  fields.AddLengthDelimited(2, kernel.device);
  for (const auto& [attr, allowed] : kernel.constraints) {
    Fields constraint;
    constraint.AddLengthDelimited(1, attr);
    constraint.AddLengthDelimited(2, EncodeAttr(Attr::ListOf(allowed.members())));
    fields.AddLengthDelimited(3, Serialized(constraint));
  }
  for (const std::string& arg : kernel.host_memory) fields.AddLengthDelimited(4, arg);
  if (kernel.priority != 0) fields.AddVarint(6, kernel.priority);
  return Serialized(fields);
}

}  // namespace

Config DecodeConfig(std::string_view bytes) {
  enum : uint8_t {
    kDeviceCount = 1,
    kIntraOpThreads = 2,
    kGpuOptions = 6,
    kSoftPlacement = 7,
    kTimeout = 11
  };
  Config config;
  ForEachField(bytes, [&](const Field& field) {
    if (IsBytes(field, kDeviceCount)) ReadDeviceCount(field.length_delimited(), config);
    if (IsNumber(field, kIntraOpThreads))
      config.threads = std::max(static_cast<int>(field.varint()), 0);
    if (IsBytes(field, kGpuOptions)) ReadGpuOptions(field.length_delimited(), config);
    if (IsNumber(field, kSoftPlacement)) config.allows_soft_placement = field.varint() != 0;
    if (IsNumber(field, kTimeout)) config.timeout = TimeoutOf(field);
  });
  return config;
}

std::optional<double> DecodeRunTimeout(std::string_view bytes) {
  constexpr int kTimeout = 2;
  std::optional<double> timeout;
  const auto read = [&](const Field& field) {
    if (IsNumber(field, kTimeout)) timeout = TimeoutOf(field);
  };
  ForEachField(bytes, read, "RunOptions");
  return timeout;
}

Attr DecodeAttr(std::string_view bytes) {
  return ValueOf(LoneReader().reader.Read(Parsed<proto::AttrValue>(bytes, "AttrValue")));
}

PartialShape DecodeShape(std::string_view bytes) {
  return ValueOf(PartialShapeFromProto(Parsed<proto::TensorShapeProto>(bytes, "TensorShapeProto")));
}

Tensor DecodeTensor(std::string_view bytes) {
  return ValueOf(TensorFromProto(Parsed<proto::TensorProto>(bytes, "TensorProto")));
}

FunctionDef DecodeFunction(std::string_view bytes) {
  proto::GraphDef message;
  message.mutable_versions()->set_producer(kProducer);
  ParseInto(*message.mutable_library()->add_function(), bytes, "FunctionDef");
  LoneReader lone;
  return ValueOf(ImportGraphDef(message, lone.reader)).functions.begin()->second;
}

GraphDef DecodeGraph(std::string_view bytes) {
  LoneReader lone;
  return ValueOf(ImportGraphDef(Parsed<proto::GraphDef>(bytes, "GraphDef"), lone.reader));
}

Attr DecodeAttrText(const AttrSchema& schema, std::string_view text) {
  constexpr const char* kFieldOfKind[] = {"i", "f", "b", "s", "type", "shape", "tensor", "func"};
  const std::string field = Cat(kFieldOfKind[static_cast<int>(schema.kind)], ": ", text);
  proto::AttrValue message;
  ThrowIfFailed(ParseTextProto(schema.is_list ? Cat("list { ", field, " }") : field, message));
  return ValueOf(LoneReader().reader.Read(message));
}

std::string EncodeAttr(const Attr& attr) {
  proto::AttrValue message;
  WriteAttr(attr, message);
  return message.SerializeAsString();
}

std::string EncodeShape(const PartialShape& shape) {
  proto::TensorShapeProto message;
  ShapeToProto(shape, message);
  return message.SerializeAsString();
}

std::string EncodeNode(const NodeDef& node) {
  proto::NodeDef message;
  ThrowIfFailed(WriteNode(node, message));
  return message.SerializeAsString();
}

std::string EncodeFunction(const FunctionDef& function) {
  proto::FunctionDef message;
  ThrowIfFailed(WriteFunction(function, message));
  return message.SerializeAsString();
}

std::string EncodeFunctionRef(const FunctionRef& function) {
  proto::AttrValue message;
  WriteAttr(Attr::Of(function), message);
  return message.func().SerializeAsString();
}

std::string EncodeGraph(const GraphDef& graph) {
  return ValueOf(EncodeGraphDef(graph, /*as_text=*/false));
}

std::string EncodeVersions(int producer) {
  proto::GraphDef::Versions message;
  message.set_producer(producer);
  return message.SerializeAsString();
}

std::string EncodeOp(const OpSchema& op) {
  proto::OpDef message;
  WriteSignature(op, message);
  for (int i = 0; i < message.attr_size(); ++i) {
    const AttrSchema& attr = op.attrs[i];
    const bool limits_types = attr.kind == AttrKind::kType && attr.allowed_types != kAnyType;
    if (!limits_types && attr.allowed_strings.empty()) continue;
    const Attr allowed = limits_types ? Attr::ListOf(attr.allowed_types.members())
                                      : Attr::ListOf(attr.allowed_strings);
    ParseInto(*message.mutable_attr(i)->mutable_allowed_values(), EncodeAttr(allowed), "AttrValue");
  }
  return message.SerializeAsString();
}

std::string EncodeOpList(const Registry& registry, std::span<const std::string_view> ops) {
  Fields list;
  for (const std::string_view op : ops) list.AddLengthDelimited(1, EncodeOp(*registry.FindOp(op)));
  return Serialized(list);
}

std::string EncodeKernelList(const Registry& registry, std::span<const std::string_view> ops) {
  Fields list;
  for (const std::string_view op : ops) {
    for (const KernelDef* kernel : registry.KernelsOf(op))
      list.AddLengthDelimited(1, EncodeKernel(*kernel));
  }
  return Serialized(list);
}

std::string ReadMetaGraph(const Model& model) {
  const FileBytes file = ValueOf(FileBytes::Open(model.file));
  proto::SavedModel message;
  if (model.file.ends_with(".pbtxt")) {
    ThrowIfFailed(ParseTextProto(file.view(), message));
  } else {
    ParseInto(message, file.view(), "SavedModel");
  }
  for (const proto::MetaGraphDef& graph : message.meta_graphs()) {
    if (std::ranges::equal(graph.meta_info_def().tags(), model.tags))
      return graph.SerializeAsString();
  }
  Throw(DataLoss("'", model.file, "' changed while it was being loaded"));
}

}  // namespace thaw::impl::tf
